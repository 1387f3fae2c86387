// Convolution in cooperative matrices. A subgroup keeps ROWS by COLUMNS of them. A workgroup is
// ACROSS subgroups by DOWN, and SLICES such tiles share each slab of inputs, STEPS matrices to
// each.
//
// While one slab is multiplied from workgroup memory, the next is on its way into registers.

const TILE_SUBGROUPS = DOWN * ACROSS;
const TILE_PIXELS = DOWN * ROWS * SIDE;
const TILE_OCTETS = ACROSS * COLUMNS * SIDE / 8u;
const SLAB_OCTETS = SLICES * STEPS * SIDE / 8u;
const SLAB_ROWS = SLAB_OCTETS * 8u;
// What the workgroup fetches with one load for each thread, and how many such loads make a slab.
const PIXELS_AT_ONCE = GROUP_SIZE / SLAB_OCTETS;
const ROWS_AT_ONCE = GROUP_SIZE / TILE_OCTETS;
const INPUT_LOADS = TILE_PIXELS / PIXELS_AT_ONCE;
const WEIGHT_LOADS = SLAB_ROWS / ROWS_AT_ONCE;
// In quads. An odd number of octets spreads a matrix's rows over the banks of memory.
const INPUT_STRIDE = 2u * (SLAB_OCTETS + 1u);
const WEIGHT_STRIDE = 2u * (TILE_OCTETS + 1u);
const MATRIX_QUADS = SIDE * SIDE_QUADS;

var<workgroup> slab_inputs: array<vec4h, TILE_PIXELS * INPUT_STRIDE>;
var<workgroup> slab_weights: array<vec4h, SLAB_ROWS * WEIGHT_STRIDE>;
// A matrix for each subgroup, on its way out.
var<workgroup> results: array<vec4f, TILE_SUBGROUPS * SLICES * MATRIX_QUADS>;

var<private> origins: array<vec2u, INPUT_LOADS>;
var<private> next_inputs: array<vec4u, INPUT_LOADS>;
var<private> next_weights: array<vec4u, WEIGHT_LOADS>;

// Past the filter's last row the inputs are zeros, so any weights will do.
fn fetch(local: u32, first_octet: u32, slab: u32) {
    let tap_octets = op.tap_quads / 2u;
    let position = slab * SLAB_OCTETS + local % SLAB_OCTETS;
    let tap = select(position / tap_octets, u32(position >= tap_octets), TAPS == 1u);
    for (var load = 0u; load < INPUT_LOADS; load++) {
        next_inputs[load] = input_octet(locate(origins[load], tap), position % tap_octets);
    }
    let rows = TAPS * tap_octets * 8u;
    let octet = min(first_octet + local % TILE_OCTETS, op.filter_quads / 2u - 1u);
    for (var load = 0u; load < WEIGHT_LOADS; load++) {
        let row = slab * SLAB_ROWS + load * ROWS_AT_ONCE + local / TILE_OCTETS;
        next_weights[load] = coefficients[first_weight(0u, octet, rows) + 2u * min(row, rows - 1u)];
    }
}

fn share(local: u32) {
    for (var load = 0u; load < INPUT_LOADS; load++) {
        let pixel = load * PIXELS_AT_ONCE + local / SLAB_OCTETS;
        let at = pixel * INPUT_STRIDE + local % SLAB_OCTETS * 2u;
        slab_inputs[at] = bitcast<vec4h>(next_inputs[load].xy);
        slab_inputs[at + 1u] = bitcast<vec4h>(next_inputs[load].zw);
    }
    for (var load = 0u; load < WEIGHT_LOADS; load++) {
        let row = load * ROWS_AT_ONCE + local / TILE_OCTETS;
        let at = row * WEIGHT_STRIDE + local % TILE_OCTETS * 2u;
        slab_weights[at] = bitcast<vec4h>(next_weights[load].xy);
        slab_weights[at + 1u] = bitcast<vec4h>(next_weights[load].zw);
    }
}

// The first pixel and quad of a subgroup's matrix, within the workgroup's tile.
fn corner(subgroup: u32, row: u32, column: u32) -> vec2u {
    let down = subgroup / ACROSS % DOWN * ROWS + row;
    return vec2u(down * SIDE, (subgroup % ACROSS * COLUMNS + column) * SIDE_QUADS);
}

// Adds the slices of the matrices in `results`, and stores them.
fn finish_matrices(local: u32, start: vec2u, row: u32, column: u32) {
    const QUADS = TILE_SUBGROUPS * MATRIX_QUADS;
    for (var first = 0u; first < QUADS; first += GROUP_SIZE) {
        let index = first + local;
        if index < QUADS {
            var sum = vec4f();
            for (var slice = 0u; slice < SLICES; slice++) {
                sum += results[slice * QUADS + index];
            }
            let within = vec2u(index / SIDE_QUADS % SIDE, index % SIDE_QUADS);
            let at = corner(index / MATRIX_QUADS, row, column) + within;
            finish_with_residual(start.x + at.x, 2u * start.y + at.y, sum);
        }
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn matrix_conv(
    @builtin(workgroup_id) id: vec3u,
    @builtin(local_invocation_index) local: u32,
    @builtin(subgroup_id) subgroup: u32,
) {
    let start = tile_start(group_index(id), vec2u(TILE_PIXELS, TILE_OCTETS));
    for (var load = 0u; load < INPUT_LOADS; load++) {
        origins[load] = window_origin(start.x + load * PIXELS_AT_ONCE + local / SLAB_OCTETS);
    }
    let slabs = div_ceil(TAPS * op.tap_quads / 2u, SLAB_OCTETS);
    var sums: array<Sum, ROWS * COLUMNS>;
    fetch(local, start.y, 0u);
    for (var slab = 1u; slab <= slabs; slab++) {
        share(local);
        workgroupBarrier();
        if slab < slabs {
            fetch(local, start.y, slab);
        }
        for (var step = 0u; step < STEPS; step++) {
            let depth = subgroup / TILE_SUBGROUPS * STEPS + step;
            var rights: array<Right, COLUMNS>;
            for (var column = 0u; column < COLUMNS; column++) {
                let at = depth * SIDE * WEIGHT_STRIDE + corner(subgroup, 0u, column).y;
                rights[column] = coopLoadT<Right>(&slab_weights[at], WEIGHT_STRIDE);
            }
            for (var row = 0u; row < ROWS; row++) {
                let at = corner(subgroup, row, 0u).x * INPUT_STRIDE + depth * SIDE_QUADS;
                let left = coopLoadT<Left>(&slab_inputs[at], INPUT_STRIDE);
                for (var column = 0u; column < COLUMNS; column++) {
                    let index = row * COLUMNS + column;
                    sums[index] = coopMultiplyAdd(left, rights[column], sums[index]);
                }
            }
        }
        workgroupBarrier();
    }

    for (var index = 0u; index < ROWS * COLUMNS; index++) {
        coopStoreT(sums[index], &results[subgroup * MATRIX_QUADS], SIDE_QUADS);
        workgroupBarrier();
        finish_matrices(local, start, index / COLUMNS, index % COLUMNS);
        workgroupBarrier();
    }
}
