// Operators that reduce a value to one pixel. A workgroup takes four quads, which are one cache
// line of each pixel, and splits the pixels into sixteen shares.

@group(0) @binding(2) var<storage, read> input: array<vec4f>;

const QUADS = 4u;
const SHARES = GROUP_SIZE / QUADS;

var<workgroup> partials: array<vec4f, GROUP_SIZE>;

// Summing "here, and not before" keeps the digits that 1 - ∏(1 - p) loses for small p.
fn combine(is_noisy_or: bool, before: vec4f, here: vec4f) -> vec4f {
    return before + select(here, here * (1.0 - before), is_noisy_or);
}

fn reduce(is_noisy_or: bool, group: u32, local: u32) {
    let quad = (op.first_group + group) * QUADS + local % QUADS;
    let pixels = op.input_width * op.input_height;
    var total = vec4f(0.0);
    for (var pixel = local / QUADS; pixel < pixels; pixel += SHARES) {
        let value = input[pixel * op.quads + quad];
        let term = select(value / f32(pixels), sigmoid(value), is_noisy_or);
        total = combine(is_noisy_or, total, term);
    }
    partials[local] = total;
    workgroupBarrier();
    if local < QUADS {
        for (var share = 1u; share < SHARES; share++) {
            total = combine(is_noisy_or, total, partials[share * QUADS + local]);
        }
        output[quad] = total;
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn mean(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
    reduce(false, group.x, local);
}

@compute @workgroup_size(GROUP_SIZE)
fn noisy_or(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
    reduce(true, group.x, local);
}
