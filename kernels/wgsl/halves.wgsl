// For a network whose values are stored in fp16.

enable f16;

// Not zero once a number has been too large for fp16. The photo is then run again in f32.
@group(0) @binding(5) var<storage, read_write> overflow: u32;

// Bits are compared, since a compiler may assume that no float is NaN.
fn check_range(quad: vec4f) {
    if any((bitcast<vec4u>(quad) & vec4u(0x7fffffffu)) > vec4u(bitcast<u32>(65504.0f))) {
        overflow = 1u;
    }
}
