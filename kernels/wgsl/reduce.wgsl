// Operators that reduce a value to one pixel. A workgroup takes an octet, and shares out the
// pixels.

@group(0) @binding(2) var<storage, read> input: array<vec4<Input>>;

fn term(is_noisy_or: bool, index: u32) -> vec4f {
    let quad = vec4f(input[index]);
    return select(quad, softplus(quad), is_noisy_or);
}

fn sum_over_pixels(is_noisy_or: bool, quad: u32, local: u32) -> Octet {
    var sum = Octet();
    for (var pixel = local; pixel < input_pixels(); pixel += GROUP_SIZE) {
        let index = pixel * op.quads + quad;
        sum += Octet(term(is_noisy_or, index), term(is_noisy_or, index + 1u));
    }
    return fold(local, 1u, sum);
}

@compute @workgroup_size(GROUP_SIZE)
fn mean(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) local: u32) {
    let quad = 2u * group_index(id);
    let sum = sum_over_pixels(false, quad, local);
    if local == 0u {
        store(quad, sum[0] / f32(input_pixels()));
        store(quad + 1u, sum[1] / f32(input_pixels()));
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn noisy_or(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) local: u32) {
    let quad = 2u * group_index(id);
    let sum = sum_over_pixels(true, quad, local);
    if local == 0u {
        store(quad, chance_of_any(sum[0]));
        store(quad + 1u, chance_of_any(sum[1]));
    }
}
