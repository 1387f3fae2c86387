// Winograd's F(4×4, 3×3), which takes a quarter of a 3×3 filter's multiplies. Each tile of 6×6
// inputs and each filter is spread over 36 planes, the planes are multiplied as 1×1 convolutions,
// and the products are gathered into 4×4 results.
//
// The points are 0, ±1/√2, ±√2 and infinity, which lose fewer digits than the usual whole numbers.

const NEAR = 0.70710678;
const FAR = 1.41421356;
// A spread weight is divided by these, so that it fits in fp16 if the filter's do.
const NEAR_NORM = 1.5 + NEAR;
const FAR_NORM = 3.0 + FAR;

alias Six = array<vec4f, 6>;

fn spread_taps(a: vec4f, b: vec4f, c: vec4f) -> Six {
    let near = a + 0.5 * c;
    let far = a + 2.0 * c;
    return Six(
        a,
        (near + NEAR * b) / NEAR_NORM,
        (near - NEAR * b) / NEAR_NORM,
        (far + FAR * b) / FAR_NORM,
        (far - FAR * b) / FAR_NORM,
        c,
    );
}

fn spread(d: Six) -> Six {
    let near_even = d[4] - 2.0 * d[2];
    let near_odd = NEAR * (d[3] - 2.0 * d[1]);
    let far_even = d[4] - 0.5 * d[2];
    let far_odd = FAR * (d[3] - 0.5 * d[1]);
    return Six(
        d[0] - 2.5 * d[2] + d[4],
        near_even + near_odd,
        near_even - near_odd,
        far_even + far_odd,
        far_even - far_odd,
        d[1] - 2.5 * d[3] + d[5],
    );
}

fn gather(m: Six) -> array<vec4f, 4> {
    let near_even = (m[1] + m[2]) * (NEAR_NORM / -1.5);
    let near_odd = (m[1] - m[2]) * (NEAR * NEAR_NORM / -1.5);
    let far_even = (m[3] + m[4]) * (FAR_NORM / 6.0);
    let far_odd = (m[3] - m[4]) * (FAR * FAR_NORM / 6.0);
    return array(
        m[0] + near_even + far_even,
        near_odd + far_odd,
        0.5 * near_even + 2.0 * far_even,
        0.5 * near_odd + 2.0 * far_odd + m[5],
    );
}

// The first result of a tile of the band.
fn tile_corner(tile: u32) -> vec2u {
    let across = div_ceil(op.size.x, 4u);
    return vec2u((op.first_tile + tile) % across, (op.first_tile + tile) / across) * 4u;
}

@group(0) @binding(1) var<storage, read_write> spread_weights: array<vec4u>;

// Runs once, when the filter goes up. A thread takes one input channel and eight output channels.
@compute @workgroup_size(GROUP_SIZE)
fn spread_filter(@builtin(global_invocation_id) id: vec3u) {
    let rows = 4u * op.tap_quads;
    let row = thread_index(id) / 2u % rows;
    let octet = thread_index(id) / 2u / rows * 2u + thread_index(id) % 2u;
    if octet >= op.filter_quads / 2u {
        return;
    }
    let first = first_weight(0u, octet, 9u * rows) + 2u * row;
    var low: array<Six, 3>;
    var high: array<Six, 3>;
    for (var y = 0u; y < 3u; y++) {
        let a = weights(first + 6u * y * rows);
        let b = weights(first + (6u * y + 2u) * rows);
        let c = weights(first + (6u * y + 4u) * rows);
        low[y] = spread_taps(a[0], b[0], c[0]);
        high[y] = spread_taps(a[1], b[1], c[1]);
    }
    for (var x = 0u; x < 6u; x++) {
        var lows = spread_taps(low[0][x], low[1][x], low[2][x]);
        var highs = spread_taps(high[0][x], high[1][x], high[2][x]);
        for (var y = 0u; y < 6u; y++) {
            let at = first_weight(6u * y + x, octet, rows) + 2u * row;
            spread_weights[at] = packed(lows[y], highs[y]);
        }
    }
}

// A thread takes one quad of one tile. Tiles past the last read only padding.
@compute @workgroup_size(GROUP_SIZE)
fn spread_inputs(@builtin(global_invocation_id) id: vec3u) {
    let thread = thread_index(id);
    let plane_quads = op.plane_pixels * op.input_quads;
    if thread >= plane_quads {
        return;
    }
    let origin = tile_corner(thread / op.input_quads) - op.padding;
    var rows: array<Six, 6>;
    for (var y = 0u; y < 6u; y++) {
        var row: Six;
        for (var x = 0u; x < 6u; x++) {
            row[x] = vec4f(input_quad(locate(origin + vec2u(x, y), 0u), thread % op.input_quads));
        }
        rows[y] = spread(row);
    }
    for (var x = 0u; x < 6u; x++) {
        var column = Six(rows[0][x], rows[1][x], rows[2][x], rows[3][x], rows[4][x], rows[5][x]);
        column = spread(column);
        for (var y = 0u; y < 6u; y++) {
            store((6u * y + x) * plane_quads + thread, column[y]);
        }
    }
}

// Stores the maximum of each POOL by POOL results. The size in `op` is that before the pool.
@compute @workgroup_size(GROUP_SIZE)
fn gather_products(@builtin(global_invocation_id) id: vec3u) {
    let thread = thread_index(id);
    let plane_quads = op.plane_pixels * op.quads;
    if thread >= plane_quads {
        return;
    }
    var columns: array<array<vec4f, 4>, 6>;
    for (var x = 0u; x < 6u; x++) {
        var column: Six;
        for (var y = 0u; y < 6u; y++) {
            column[y] = vec4f(input[(6u * y + x) * plane_quads + thread]);
        }
        columns[x] = gather(column);
    }
    let corner = tile_corner(thread / op.quads);
    let shift = bias(thread % op.quads);
    var maxima: array<vec4f, 4u / POOL>;
    for (var y = 0u; y < 4u; y++) {
        var row: Six;
        for (var x = 0u; x < 6u; x++) {
            row[x] = columns[x][y];
        }
        var sums = gather(row);
        for (var x = 0u; x < 4u; x++) {
            let at = corner + vec2u(x, y);
            let result = select(vec4f(LOWEST), activate(sums[x] + shift), all(at < op.size));
            let is_first = x % POOL == 0u && y % POOL == 0u;
            maxima[x / POOL] = select(max(maxima[x / POOL], result), result, is_first);
            let pooled = at / POOL;
            if x % POOL == POOL - 1u && y % POOL == POOL - 1u && all(pooled * POOL < op.size) {
                let pixel = pooled.y * div_ceil(op.size.x, POOL) + pooled.x;
                store(pixel * op.quads + thread % op.quads, maxima[x / POOL]);
            }
        }
    }
}
