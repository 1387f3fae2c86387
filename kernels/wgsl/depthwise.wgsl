// Depthwise convolution. A thread computes eight channels of RUN pixels in a row, which share their
// weights and most of their inputs.

@compute @workgroup_size(GROUP_SIZE)
fn depthwise(@builtin(global_invocation_id) id: vec3u) {
    let octet = thread_index(id) % (op.filter_quads / 2u);
    let run = thread_index(id) / (op.filter_quads / 2u);
    let across = div_ceil(op.size.x, RUN);
    let first = vec2u(run % across * RUN, run / across);
    if first.y >= op.size.y {
        return;
    }
    let origin = first * STRIDE - op.padding;
    let quad = op.first_quad + 2u * octet;
    let start = first_weight(0u, octet, TAPS);
    var sums = array<Octet, RUN>();
    for (var y = 0u; y < KERNEL; y++) {
        var row: array<Octet, KERNEL>;
        for (var x = 0u; x < KERNEL; x++) {
            row[x] = weights(start + 2u * (y * KERNEL + x));
        }
        for (var x = 0u; x < KERNEL + (RUN - 1u) * STRIDE; x++) {
            let place = locate(origin + vec2u(x, y), 0u);
            let low = vec4f(input_quad(place, quad));
            let high = vec4f(input_quad(place, quad + 1u));
            for (var pixel = 0u; pixel < RUN; pixel++) {
                let tap = x - pixel * STRIDE;
                if tap < KERNEL {
                    sums[pixel] += Octet(row[tap][0] * low, row[tap][1] * high);
                }
            }
        }
    }
    for (var pixel = 0u; pixel < RUN; pixel++) {
        if first.x + pixel < op.size.x {
            let at = first.y * op.size.x + first.x + pixel;
            finish(at, 2u * octet, sums[pixel][0], vec4f());
            finish(at, 2u * octet + 1u, sums[pixel][1], vec4f());
        }
    }
}
