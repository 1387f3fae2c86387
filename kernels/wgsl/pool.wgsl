// Max pooling, over windows that are cut short at the far edges. A thread computes one quad.

@group(0) @binding(2) var<storage, read> input: array<vec4<Input>>;

@compute @workgroup_size(GROUP_SIZE)
fn max_pool(@builtin(global_invocation_id) id: vec3u) {
    let thread = thread_index(id);
    if thread >= pixels() * op.quads {
        return;
    }
    let origin = window_origin(thread / op.quads);
    var maximum = vec4f(LOWEST);
    for (var tap = 0u; tap < KERNEL * KERNEL; tap++) {
        let at = min(origin + vec2u(tap % KERNEL, tap / KERNEL), op.input_size - 1u);
        let quad = (at.y * op.input_size.x + at.x) * op.quads + thread % op.quads;
        maximum = max(maximum, vec4f(input[quad]));
    }
    store(thread, maximum);
}
