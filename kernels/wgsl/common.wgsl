// Part of every kernel. src/backend/gpu/kernel.rs joins a kernel's files, and adds the constants in
// capitals that they use without declaring, and the types `Input` and `Output`: f32 or f16.
//
// A value is stored pixel after pixel, each pixel as `quads` vectors of four channels. Channels
// past the real ones hold finite junk, which no result depends on.

// src/backend/gpu/parameters.rs describes the fields.
struct Parameters {
    scale: vec4f,
    shift: vec4f,
    input_size: vec2u,
    size: vec2u,
    input_quads: u32,
    quads: u32,
    zeros: u32,
    stride: u32,
    padding: u32,
    tap_quads: u32,
    first_quad: u32,
    filter_quads: u32,
    plane_pixels: u32,
    first_tile: u32,
    key_quad: u32,
    value_quad: u32,
    query_quads: u32,
    epsilon: f32,
    first_group: u32,
}

@group(0) @binding(0) var<uniform> op: Parameters;
@group(0) @binding(1) var<storage, read_write> output: array<vec4<Output>>;

// Eight channels: as many fp16 weights as one load brings.
alias Octet = mat2x4f;

const LOWEST = -3.0e38;

fn pixels() -> u32 {
    return op.size.x * op.size.y;
}

fn input_pixels() -> u32 {
    return op.input_size.x * op.input_size.y;
}

fn group_index(id: vec3u) -> u32 {
    return op.first_group + id.x;
}

fn thread_index(id: vec3u) -> u32 {
    return op.first_group * GROUP_SIZE + id.x;
}

fn div_ceil(count: u32, size: u32) -> u32 {
    return (count + size - 1u) / size;
}

fn store(index: u32, quad: vec4f) {
    check_range(quad);
    output[index] = vec4<Output>(quad);
}

// The bound keeps `exp` finite, which WGSL does not promise to cope without.
fn sigmoid(x: vec4f) -> vec4f {
    return 1.0 / (1.0 + exp(min(-x, vec4f(80.0))));
}

// The top left corner of an output pixel's window. In the padding it wraps around to a huge number.
// A pixel past the end repeats the last, so that a ragged tile needs no branch until it is stored.
fn window_origin(pixel: u32) -> vec2u {
    let real = min(pixel, pixels() - 1u);
    return vec2u(real % op.size.x, real / op.size.x) * op.stride - op.padding;
}
