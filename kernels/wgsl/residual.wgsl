// The end of a convolution, which may add another value.

// Something is bound here even when it is not read.
@group(0) @binding(4) var<storage, read> residual: array<vec4<Output>>;

fn finish_with_residual(pixel: u32, quad: u32, sum: vec4f) {
    if pixel < pixels() && quad < op.filter_quads {
        var addend = vec4f();
        if HAS_RESIDUAL {
            addend = vec4f(residual[pixel * op.quads + op.first_quad + quad]);
        }
        finish(pixel, quad, sum, addend);
    }
}

// The first pixel and octet of a workgroup's tile. Neighbouring groups share whichever of the input
// and the weights is larger, so that it is read from memory once.
fn tile_start(group: u32, size: vec2u) -> vec2u {
    let tiles = vec2u(div_ceil(pixels(), size.x), div_ceil(op.filter_quads / 2u, size.y));
    if pixels() < 4u * op.filter_quads {
        return vec2u(group % tiles.x, group / tiles.x) * size;
    }
    return vec2u(group / tiles.y, group % tiles.y) * size;
}
