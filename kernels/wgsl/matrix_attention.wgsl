// Attention in cooperative matrices, for keys that fill KEY_TILES of them. A workgroup takes
// SIDE queries of one head, and their scores never leave workgroup memory.
//
// The last tile of queries or keys is moved back until it fits, so no matrix reads past its value.

const SUBGROUPS = GROUP_SIZE / SUBGROUP_SIZE;
const HEAD_TILES = HEAD_QUADS / SIDE_QUADS;
const KEY_QUADS = KEY_TILES * SIDE_QUADS;
// The threads that share a query's softmax, and the quads of scores for each.
const QUERY_THREADS = GROUP_SIZE / SIDE;
const SHARE = (KEY_QUADS + QUERY_THREADS - 1u) / QUERY_THREADS;
// In quads. The extra ones spread a matrix's rows over the banks of memory.
const STRIDE = max(KEY_QUADS, HEAD_QUADS) + 2u;

// The scores, and later the results.
var<workgroup> sums: array<vec4f, SIDE * STRIDE>;
var<workgroup> shares: array<vec4h, SIDE * STRIDE>;

fn first_key(tile: u32) -> u32 {
    return min(tile * SIDE, input_pixels() - SIDE);
}

// Keys that the last tile repeats, and those past it, get no share.
fn scores_of(query: u32, quad: u32) -> vec4f {
    let tile = min(quad / SIDE_QUADS, KEY_TILES - 1u);
    let key = first_key(tile) + quad % SIDE_QUADS * 4u + vec4u(0u, 1u, 2u, 3u);
    let scores = sums[query * STRIDE + tile * SIDE_QUADS + quad % SIDE_QUADS] * SCALE;
    return select(vec4f(LOWEST), scores, key >= vec4u(quad / SIDE_QUADS * SIDE));
}

fn softmax(query: u32, lane: u32) {
    var own: array<vec4f, SHARE>;
    var highests = vec4f(LOWEST);
    for (var turn = 0u; turn < SHARE; turn++) {
        own[turn] = scores_of(query, turn * QUERY_THREADS + lane);
        highests = max(highests, own[turn]);
    }
    var highest = max(max(highests.x, highests.y), max(highests.z, highests.w));
    for (var span = QUERY_THREADS / 2u; span > 0u; span /= 2u) {
        highest = max(highest, subgroupShuffleXor(highest, span));
    }
    var total = 0.0;
    for (var turn = 0u; turn < SHARE; turn++) {
        own[turn] = share_of(own[turn], highest);
        total += dot(own[turn], vec4f(1.0));
    }
    for (var span = QUERY_THREADS / 2u; span > 0u; span /= 2u) {
        total += subgroupShuffleXor(total, span);
    }
    for (var turn = 0u; turn < SHARE; turn++) {
        let quad = turn * QUERY_THREADS + lane;
        if quad < KEY_QUADS {
            shares[query * STRIDE + quad] = vec4h(own[turn] / total);
        }
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn matrix_attention(
    @builtin(workgroup_id) id: vec3u,
    @builtin(subgroup_id) subgroup: u32,
    @builtin(subgroup_invocation_id) lane: u32,
) {
    let first = first_query_and_quad(group_index(id), SIDE);
    let first_query = min(first.x, pixels() - SIDE);
    let thread = subgroup * SUBGROUP_SIZE + lane;

    for (var tile = subgroup; tile < KEY_TILES; tile += SUBGROUPS) {
        var sum = Sum();
        for (var part = 0u; part < HEAD_TILES; part++) {
            let quad = first.y + part * SIDE_QUADS;
            let query = first_query * op.query_quads + quad;
            let key = first_key(tile) * op.input_quads + op.key_quad + quad;
            let left = coopLoadT<Left>(&queries[query], op.query_quads);
            sum = coopMultiplyAdd(left, coopLoad<Right>(&keys[key], op.input_quads), sum);
        }
        coopStoreT(sum, &sums[tile * SIDE_QUADS], STRIDE);
    }
    workgroupBarrier();
    softmax(thread / QUERY_THREADS, thread % QUERY_THREADS);
    workgroupBarrier();

    for (var part = subgroup; part < HEAD_TILES; part += SUBGROUPS) {
        var sum = Sum();
        let quad = first.y + part * SIDE_QUADS;
        for (var tile = 0u; tile < KEY_TILES; tile++) {
            let value = first_key(tile) * op.input_quads + op.value_quad + quad;
            let left = coopLoadT<Left>(&shares[tile * SIDE_QUADS], STRIDE);
            sum = coopMultiplyAdd(left, coopLoadT<Right>(&values[value], op.input_quads), sum);
        }
        coopStoreT(sum, &sums[part * SIDE_QUADS], STRIDE);
    }
    workgroupBarrier();
    for (var index = thread; index < SIDE * HEAD_QUADS; index += GROUP_SIZE) {
        let at = vec2u(index / HEAD_QUADS, index % HEAD_QUADS);
        if first_query + at.x >= first.x {
            store((first_query + at.x) * op.quads + first.y + at.y, sums[at.x * STRIDE + at.y]);
        }
    }
}
