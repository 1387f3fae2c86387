// A filter's weights, bias and activation.

// The dispatch's f32 biases, then its fp16 weights as `[plane][block][row][lane]`. Only a filter
// in Winograd's form has more planes than one.
@group(0) @binding(3) var<storage, read> coefficients: array<vec4u>;

fn bias(quad: u32) -> vec4f {
    return bitcast<vec4f>(coefficients[quad]);
}

// Where an octet's weights start. Its `rows` follow at every second index.
fn first_weight(plane: u32, octet: u32, rows: u32) -> u32 {
    return op.filter_quads + (plane * op.filter_quads / 4u + octet / 2u) * rows * 2u + octet % 2u;
}

// Unpacking needs no optional feature, unlike the f16 type.
fn weights(index: u32) -> Octet {
    let bits = coefficients[index];
    return Octet(
        vec4f(unpack2x16float(bits.x), unpack2x16float(bits.y)),
        vec4f(unpack2x16float(bits.z), unpack2x16float(bits.w)),
    );
}

fn packed(low: vec4f, high: vec4f) -> vec4u {
    return vec4u(
        pack2x16float(low.xy),
        pack2x16float(low.zw),
        pack2x16float(high.xy),
        pack2x16float(high.zw),
    );
}

fn activate(x: vec4f) -> vec4f {
    let hard_sigmoid = saturate(x * (1.0 / 6.0) + 0.5);
    switch ACTIVATION {
        case 1u: { return max(x, vec4f(0.0)); }
        case 2u: { return hard_sigmoid; }
        case 3u: { return x * hard_sigmoid; }
        // GELU. (1 + tanh(u)) / 2 is sigmoid(2u), so these factors are twice the definition's.
        case 4u: { return x * sigmoid(x * (1.595769 + 0.071354814 * x * x)); }
        default: { return x; }
    }
}

// Stores the result of a sum of products, for one of the dispatch's quads.
fn finish(pixel: u32, quad: u32, sum: vec4f, addend: vec4f) -> vec4f {
    let result = activate(sum + bias(quad)) + addend;
    store(pixel * op.quads + op.first_quad + quad, result);
    return result;
}
