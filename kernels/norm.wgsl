// Layer norm. A workgroup takes one pixel, and its threads take the quads in turn.

@group(0) @binding(2) var<storage, read> input: array<vec4f>;
// The gains, then the biases.
@group(0) @binding(3) var<storage, read> coefficients: array<vec4f>;

var<workgroup> partials: array<vec4f, GROUP_SIZE>;

// The mean over the pixel's channels, from each thread's sum.
fn mean_of(local: u32, sum: vec4f) -> f32 {
    partials[local] = sum;
    workgroupBarrier();
    var total = vec4f(0.0);
    for (var thread = 0u; thread < GROUP_SIZE; thread++) {
        total += partials[thread];
    }
    workgroupBarrier();
    return dot(total, vec4f(1.0)) / f32(op.input_channels);
}

@compute @workgroup_size(GROUP_SIZE)
fn layer_norm(
    @builtin(workgroup_id) group: vec3u,
    @builtin(local_invocation_index) local: u32,
) {
    let pixel = op.first_group + group.x;
    let first = pixel * op.quads;
    var sum = vec4f(0.0);
    for (var quad = local; quad < op.quads; quad += GROUP_SIZE) {
        sum += input[first + quad];
    }
    let mean = mean_of(local, sum);
    var squares = vec4f(0.0);
    for (var quad = local; quad < op.quads; quad += GROUP_SIZE) {
        let centred = input[first + quad] - mean;
        squares += centred * centred;
    }
    let scale = inverseSqrt(mean_of(local, squares) + op.epsilon);
    for (var quad = local; quad < op.quads; quad += GROUP_SIZE) {
        let normal = (input[first + quad] - mean) * scale;
        output[first + quad] = normal * coefficients[quad] + coefficients[op.quads + quad];
    }
}
