// What the two convolutions share.

@group(0) @binding(2) var<storage, read> input: array<vec4f>;
// The dispatch's f32 biases, then its fp16 weights, both just as the pack holds them.
@group(0) @binding(3) var<storage, read> coefficients: array<vec4u>;

// Eight channels: as many fp16 weights as one load brings.
struct Octet {
    low: vec4f,
    high: vec4f,
}

fn bias(octet: u32) -> Octet {
    return Octet(
        bitcast<vec4f>(coefficients[2u * octet]),
        bitcast<vec4f>(coefficients[2u * octet + 1u]),
    );
}

// Where an octet's weights start. Its `depth` rows follow at every second index.
fn first_weight(octet: u32, depth: u32) -> u32 {
    return op.filter_quads + octet / 2u * depth * 2u + octet % 2u;
}

// Unpacking needs no optional feature, unlike the f16 type.
fn weights(index: u32) -> Octet {
    let bits = coefficients[index];
    return Octet(
        vec4f(unpack2x16float(bits.x), unpack2x16float(bits.y)),
        vec4f(unpack2x16float(bits.z), unpack2x16float(bits.w)),
    );
}

fn activate(x: vec4f) -> vec4f {
    let hard_sigmoid = saturate(x / 6.0 + 0.5);
    switch op.activation {
        case 1u: { return max(x, vec4f(0.0)); }
        case 2u: { return hard_sigmoid; }
        case 3u: { return x * hard_sigmoid; }
        // GELU. (1 + tanh(u)) / 2 is sigmoid(2u), so these factors are twice the definition's.
        case 4u: { return x * sigmoid(x * (1.595769 + 0.071354814 * x * x)); }
        default: { return x; }
    }
}
