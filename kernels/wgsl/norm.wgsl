// Layer norm. A workgroup takes one pixel, and each thread keeps up to SHARE of its quads.

@group(0) @binding(2) var<storage, read> input: array<vec4<Input>>;
// The gains, then the biases.
@group(0) @binding(3) var<storage, read> coefficients: array<vec4f>;

@compute @workgroup_size(GROUP_SIZE)
fn layer_norm(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) local: u32) {
    let first = group_index(id) * op.quads;
    var own: array<vec4f, SHARE>;
    var gains: array<vec4f, SHARE>;
    var biases: array<vec4f, SHARE>;
    // A quad's part in a mean over the channels. It is zero past the last.
    var parts: array<vec4f, SHARE>;
    var sum = 0.0;
    for (var turn = 0u; turn < SHARE; turn++) {
        let quad = min(turn * GROUP_SIZE + local, op.quads - 1u);
        own[turn] = vec4f(input[first + quad]);
        gains[turn] = coefficients[quad];
        biases[turn] = coefficients[op.quads + quad];
        parts[turn] = vec4f(f32(quad == turn * GROUP_SIZE + local) / f32(4u * op.quads));
        sum += dot(own[turn], parts[turn]);
    }
    let mean = group_sum(local, sum);
    var squares = 0.0;
    for (var turn = 0u; turn < SHARE; turn++) {
        own[turn] -= mean;
        squares += dot(own[turn] * own[turn], parts[turn]);
    }
    let scale = inverseSqrt(group_sum(local, squares) + op.epsilon);
    for (var turn = 0u; turn < SHARE; turn++) {
        let quad = turn * GROUP_SIZE + local;
        if quad < op.quads {
            store(first + quad, own[turn] * scale * gains[turn] + biases[turn]);
        }
    }
}
