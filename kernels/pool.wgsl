// Max pooling, over windows that are cut short at the far edges. A thread computes one quad.

@group(0) @binding(2) var<storage, read> input: array<vec4f>;

@compute @workgroup_size(GROUP_SIZE)
fn max_pool(@builtin(global_invocation_id) id: vec3u) {
    let thread = thread_index(id);
    let pixel = thread / op.quads;
    if pixel >= op.width * op.height {
        return;
    }
    let start = vec2u(pixel % op.width, pixel / op.width) * op.stride;
    let end = min(start + op.kernel, vec2u(op.input_width, op.input_height));
    var maximum = vec4f(LOWEST);
    for (var y = start.y; y < end.y; y++) {
        for (var x = start.x; x < end.x; x++) {
            maximum = max(maximum, input[(y * op.input_width + x) * op.quads + thread % op.quads]);
        }
    }
    output[thread] = maximum;
}
