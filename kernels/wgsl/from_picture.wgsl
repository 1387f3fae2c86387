// Reading the photo's bytes, and normalising them on the way. Three channels fill no quad, so a
// whole window counts as one tap.

@group(0) @binding(2) var<storage, read> rgb: array<u32>;

const TAPS = 1u;
const ROW_BYTES = 3u * KERNEL;

// The corner of a window.
alias Place = vec2u;

// Taps past the last are put far outside the picture.
fn locate(origin: vec2u, tap: u32) -> Place {
    return select(vec2u(1u << 20u), origin, tap < TAPS);
}

fn level(place: Place, index: u32) -> f32 {
    let at = vec2u(3u * place.x + index % ROW_BYTES, place.y + index / ROW_BYTES);
    let is_inside = all(at < op.input_size * vec2u(3u, 1u));
    let byte = select(0u, at.y * 3u * op.input_size.x + at.x, is_inside);
    let raw = f32((rgb[byte / 4u] >> (byte % 4u * 8u)) & 255u);
    return select(0.0, raw * op.scale[index % 3u] + op.shift[index % 3u], is_inside);
}

fn input_quad(place: Place, quad: u32) -> vec4f {
    let first = 4u * quad;
    return vec4f(
        level(place, first),
        level(place, first + 1u),
        level(place, first + 2u),
        level(place, first + 3u),
    );
}

fn input_octet(place: Place, octet: u32) -> vec4u {
    return packed(input_quad(place, 2u * octet), input_quad(place, 2u * octet + 1u));
}
