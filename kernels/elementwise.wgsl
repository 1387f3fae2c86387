// Operators in which each result depends on one pixel. A thread computes one quad.

@group(0) @binding(2) var<storage, read> input: array<vec4f>;
// The gates, the shifts or the embedding.
@group(0) @binding(3) var<storage, read> operand: array<vec4f>;
// In place of `input`, for `normalise`: RGB bytes, four to an element.
@group(0) @binding(2) var<storage, read> rgb: array<u32>;

fn is_past_the_end(quad: u32) -> bool {
    return quad >= op.width * op.height * op.quads;
}

fn byte(index: u32) -> f32 {
    return f32((rgb[index / 4u] >> (index % 4u * 8u)) & 255u);
}

@compute @workgroup_size(GROUP_SIZE)
fn normalise(@builtin(global_invocation_id) id: vec3u) {
    let pixel = thread_index(id);
    if !is_past_the_end(pixel) {
        let bytes = vec4f(byte(3u * pixel), byte(3u * pixel + 1u), byte(3u * pixel + 2u), 0.0);
        output[pixel] = bytes * op.scale + op.shift;
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn gate(@builtin(global_invocation_id) id: vec3u) {
    let quad = thread_index(id);
    if !is_past_the_end(quad) {
        output[quad] = input[quad] * operand[quad % op.quads];
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn shift(@builtin(global_invocation_id) id: vec3u) {
    let quad = thread_index(id);
    if !is_past_the_end(quad) {
        output[quad] = input[quad] + operand[quad % op.quads];
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn positions(@builtin(global_invocation_id) id: vec3u) {
    let quad = thread_index(id);
    if !is_past_the_end(quad) {
        output[quad] = input[quad] + operand[quad];
    }
}

// Some drivers' own `tanh` gives NaN for large inputs.
@compute @workgroup_size(GROUP_SIZE)
fn hyperbolic_tangent(@builtin(global_invocation_id) id: vec3u) {
    let quad = thread_index(id);
    if !is_past_the_end(quad) {
        output[quad] = 2.0 * sigmoid(2.0 * input[quad]) - 1.0;
    }
}
