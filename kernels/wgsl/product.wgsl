// Convolution as an implicit matrix product, in registers. A thread keeps the sums of ROWS pixels
// by eight channels. A workgroup is OCTET_LANES threads across and PIXEL_LANES down, and where a
// layer has too few results to fill the GPU, SLICES such tiles each take a share of the inputs.

const SLICE_THREADS = OCTET_LANES * PIXEL_LANES;
const SLICES = GROUP_SIZE / SLICE_THREADS;
// Sums in fp16 lose digits as they grow, so after this many quads they are moved into f32.
const RUN = select(1u << 20u, 8u, MULTIPLIES_HALVES);

alias Sums = array<Octet, ROWS>;
alias Row = mat2x4<Product>;

fn add_product(sum: Row, weights: Row, input: Product) -> Row {
    let inputs = vec4(input);
    return Row(fma(weights[0], inputs, sum[0]), fma(weights[1], inputs, sum[1]));
}

// The sums for an octet, at pixels that are PIXEL_LANES apart. Only the first slice's are whole.
fn multiply(local: u32, pixel: u32, octet: u32) -> Sums {
    var origins: array<vec2u, ROWS>;
    for (var row = 0u; row < ROWS; row++) {
        origins[row] = window_origin(pixel + row * PIXEL_LANES);
    }
    let plane = min(pixel, pixels() - 1u) / op.plane_pixels;
    let depth = TAPS * op.tap_quads * 4u;
    let start = first_weight(plane, min(octet, op.filter_quads / 2u - 1u), depth);

    var sums = Sums();
    var run = array<Row, ROWS>();
    for (var tap = 0u; tap < TAPS; tap++) {
        var places: array<Place, ROWS>;
        for (var row = 0u; row < ROWS; row++) {
            places[row] = locate(origins[row], tap);
        }
        for (var first = local / SLICE_THREADS; first < op.tap_quads; first += RUN * SLICES) {
            for (var quad = first; quad < min(first + RUN * SLICES, op.tap_quads); quad += SLICES) {
                let at = start + (tap * op.tap_quads + quad) * 8u;
                let a = Row(weights(at));
                let b = Row(weights(at + 2u));
                let c = Row(weights(at + 4u));
                let d = Row(weights(at + 6u));
                for (var row = 0u; row < ROWS; row++) {
                    let inputs = vec4<Product>(input_quad(places[row], quad));
                    let half_way = add_product(add_product(run[row], a, inputs.x), b, inputs.y);
                    run[row] = add_product(add_product(half_way, c, inputs.z), d, inputs.w);
                }
            }
            if MULTIPLIES_HALVES {
                for (var row = 0u; row < ROWS; row++) {
                    sums[row] += Octet(run[row]);
                    run[row] = Row();
                }
            }
        }
    }
    for (var row = 0u; row < ROWS; row++) {
        if MULTIPLIES_HALVES {
            // An activation could hide an overflow.
            check_range(sums[row][0]);
            check_range(sums[row][1]);
        } else {
            sums[row] = Octet(run[row]);
        }
        sums[row] = fold(local, SLICE_THREADS, sums[row]);
    }
    return sums;
}
