// Reading a value through a window of KERNEL by KERNEL taps.

@group(0) @binding(2) var<storage, read> input: array<vec4<Input>>;
// The same, where it is in fp16.
@group(0) @binding(2) var<storage, read> input_octets: array<vec4u>;

const TAPS = KERNEL * KERNEL;

// The first quad of a pixel.
alias Place = u32;

// A tap in the padding reads the zeros that end the buffer, so no load has a branch.
fn locate(origin: vec2u, tap: u32) -> Place {
    let at = origin + vec2u(tap % KERNEL, tap / KERNEL);
    let is_inside = tap < TAPS && all(at < op.input_size);
    return select(op.zeros, (at.y * op.input_size.x + at.x) * op.input_quads, is_inside);
}

fn input_quad(place: Place, quad: u32) -> vec4<Input> {
    return input[place + quad];
}

fn input_octet(place: Place, octet: u32) -> vec4u {
    return input_octets[place / 2u + octet];
}
