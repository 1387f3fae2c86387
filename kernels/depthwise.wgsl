// Depthwise convolution. A thread computes eight channels of one pixel.

// The top left corner of an output pixel's window. In the padding it wraps around to a huge number.
fn window_origin(pixel: u32) -> vec2u {
    return vec2u(pixel % op.width, pixel / op.width) * op.stride - op.padding;
}

fn is_inside(at: vec2u) -> bool {
    return all(at < vec2u(op.input_width, op.input_height));
}

fn first_quad(at: vec2u) -> u32 {
    return (at.y * op.input_width + at.x) * op.input_quads;
}

@compute @workgroup_size(GROUP_SIZE)
fn depthwise(@builtin(global_invocation_id) id: vec3u) {
    let thread = thread_index(id);
    let octet = thread % (op.filter_quads / 2u);
    let pixel = thread / (op.filter_quads / 2u);
    if pixel >= op.width * op.height {
        return;
    }
    let own_quad = op.first_quad + 2u * octet;
    let origin = window_origin(pixel);
    let start = first_weight(octet, op.kernel * op.kernel);
    var sum = bias(octet);
    for (var y = 0u; y < op.kernel; y++) {
        for (var x = 0u; x < op.kernel; x++) {
            let at = origin + vec2u(x, y);
            if is_inside(at) {
                let weight = weights(start + 2u * (y * op.kernel + x));
                let quad = first_quad(at) + own_quad;
                sum.low += weight.low * input[quad];
                sum.high += weight.high * input[quad + 1u];
            }
        }
    }
    output[pixel * op.quads + own_quad] = activate(sum.low);
    output[pixel * op.quads + own_quad + 1u] = activate(sum.high);
}
