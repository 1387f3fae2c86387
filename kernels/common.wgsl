// Put in front of every kernel.
//
// A value is stored pixel after pixel, each pixel as `quads` vectors of four channels. Channels
// past the real ones hold finite junk, which no result depends on.

// The fields of `Parameters` in src/backend/gpu/kernel.rs, in the same order.
struct Parameters {
    scale: vec4f,
    shift: vec4f,
    input_width: u32,
    input_height: u32,
    input_channels: u32,
    input_quads: u32,
    width: u32,
    height: u32,
    quads: u32,
    kernel: u32,
    stride: u32,
    padding: u32,
    activation: u32,
    has_residual: u32,
    // The output quads that a filter's dispatch computes. A large filter takes several.
    first_quad: u32,
    filter_quads: u32,
    head_quads: u32,
    epsilon: f32,
    // A long dispatch is run in pieces.
    first_group: u32,
}

@group(0) @binding(0) var<uniform> op: Parameters;
@group(0) @binding(1) var<storage, read_write> output: array<vec4f>;

const GROUP_SIZE = 64u;
const LOWEST = -3.0e38;

fn thread_index(id: vec3u) -> u32 {
    return op.first_group * GROUP_SIZE + id.x;
}

// The bound keeps `exp` finite, which WGSL does not promise to cope without.
fn sigmoid(x: vec4f) -> vec4f {
    return 1.0 / (1.0 + exp(min(-x, vec4f(80.0))));
}
