// Convolution as an implicit matrix product. A thread keeps a tile of four pixels by eight channels
// in registers, and its neighbours take the other channels of those pixels, so they share inputs.

@group(0) @binding(4) var<storage, read> residual: array<vec4f>;

// A filter has no row for the channels that only fill up the last quad.
fn weights_or_zero(tap_start: u32, channel: u32) -> Octet {
    if channel < op.input_channels {
        return weights(tap_start + 2u * channel);
    }
    return Octet();
}

fn store(pixel: u32, quad: u32, sum: vec4f) {
    if pixel >= op.width * op.height {
        return;
    }
    let index = pixel * op.quads + op.first_quad + quad;
    var result = activate(sum);
    if op.has_residual != 0u {
        result += residual[index];
    }
    output[index] = result;
}

@compute @workgroup_size(GROUP_SIZE)
fn conv(@builtin(global_invocation_id) id: vec3u) {
    let thread = thread_index(id);
    let octet = thread % (op.filter_quads / 2u);
    let pixel = thread / (op.filter_quads / 2u) * 4u;
    if pixel >= op.width * op.height {
        return;
    }
    // Each is for the four pixels.
    let pixels = pixel + vec4u(0u, 1u, 2u, 3u);
    let left = pixels % op.width * op.stride - op.padding;
    let top = pixels / op.width * op.stride - op.padding;

    // One column for each pixel.
    let start = bias(octet);
    var low = mat4x4f(start.low, start.low, start.low, start.low);
    var high = mat4x4f(start.high, start.high, start.high, start.high);

    let taps = op.kernel * op.kernel;
    let first = first_weight(octet, taps * op.input_channels);
    for (var tap = 0u; tap < taps; tap++) {
        let x = left + tap % op.kernel;
        let y = top + tap / op.kernel;
        // A pixel in the padding reads the first one and scales it by zero, so no load has a branch.
        let shares = vec4f(x < vec4u(op.input_width)) * vec4f(y < vec4u(op.input_height));
        let starts = vec4u(shares) * (y * op.input_width + x) * op.input_quads;
        let tap_start = first + 2u * tap * op.input_channels;
        for (var channel = 0u; channel < op.input_channels; channel += 4u) {
            let at = starts + channel / 4u;
            let inputs = mat4x4f(
                input[at.x] * shares.x,
                input[at.y] * shares.y,
                input[at.z] * shares.z,
                input[at.w] * shares.w,
            );
            let a = weights(tap_start + 2u * channel);
            let b = weights_or_zero(tap_start, channel + 1u);
            let c = weights_or_zero(tap_start, channel + 2u);
            let d = weights_or_zero(tap_start, channel + 3u);
            low += mat4x4f(a.low, b.low, c.low, d.low) * inputs;
            high += mat4x4f(a.high, b.high, c.high, d.high) * inputs;
        }
    }

    for (var column = 0u; column < 4u; column++) {
        store(pixel + column, 2u * octet, low[column]);
        store(pixel + column, 2u * octet + 1u, high[column]);
    }
}
