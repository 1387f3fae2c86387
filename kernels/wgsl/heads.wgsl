// What the two kernels for attention share. The input's size in `op` is that of the keys. One value
// may hold the queries, the keys and the values side by side.

@group(0) @binding(2) var<storage, read> keys: array<vec4<Input>>;
@group(0) @binding(3) var<storage, read> values: array<vec4<Input>>;
@group(0) @binding(4) var<storage, read> queries: array<vec4<Output>>;

const SCALE = inverseSqrt(f32(4u * HEAD_QUADS));

// The first query and the first quad for a workgroup that takes `count` queries of one head.
fn first_query_and_quad(group: u32, count: u32) -> vec2u {
    let groups = div_ceil(pixels(), count);
    return vec2u(group % groups * count, group / groups * HEAD_QUADS);
}

// The bound keeps `exp` within the range that WGSL promises.
fn share_of(scores: vec4f, highest: f32) -> vec4f {
    return exp(max(scores - highest, vec4f(-80.0)));
}
