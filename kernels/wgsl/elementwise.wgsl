// Operators in which each result depends on one pixel. A thread computes one quad.

@group(0) @binding(2) var<storage, read> input: array<vec4<Input>>;
// The gates, the shifts or the embedding.
@group(0) @binding(3) var<storage, read> operand: array<vec4f>;

fn is_result(quad: u32) -> bool {
    return quad < pixels() * op.quads;
}

@compute @workgroup_size(GROUP_SIZE)
fn gate(@builtin(global_invocation_id) id: vec3u) {
    let quad = thread_index(id);
    if is_result(quad) {
        store(quad, vec4f(input[quad]) * operand[quad % op.quads]);
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn shift(@builtin(global_invocation_id) id: vec3u) {
    let quad = thread_index(id);
    if is_result(quad) {
        store(quad, vec4f(input[quad]) + operand[quad % op.quads]);
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn positions(@builtin(global_invocation_id) id: vec3u) {
    let quad = thread_index(id);
    if is_result(quad) {
        store(quad, vec4f(input[quad]) + operand[quad]);
    }
}

// Some drivers' own `tanh` gives NaN for large inputs.
@compute @workgroup_size(GROUP_SIZE)
fn hyperbolic_tangent(@builtin(global_invocation_id) id: vec3u) {
    let quad = thread_index(id);
    if is_result(quad) {
        store(quad, 2.0 * sigmoid(2.0 * vec4f(input[quad])) - 1.0);
    }
}
