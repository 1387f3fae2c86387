// Attention with an online softmax, so that no matrix of scores is stored. A thread keeps one head
// of one query in registers. A workgroup takes QUERIES of them, and splits the keys into slices.

const SLICES = GROUP_SIZE / QUERIES;

var<workgroup> highests: array<f32, GROUP_SIZE>;
var<workgroup> totals: array<f32, GROUP_SIZE>;

@compute @workgroup_size(GROUP_SIZE)
fn attention(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) local: u32) {
    let first = first_query_and_quad(group_index(id), QUERIES);
    let pixel = first.x + local % QUERIES;
    var query: array<vec4f, HEAD_QUADS>;
    for (var quad = 0u; quad < HEAD_QUADS; quad++) {
        query[quad] = vec4f(queries[min(pixel, pixels() - 1u) * op.query_quads + first.y + quad]);
    }

    var highest = LOWEST;
    var total = 0.0;
    var mixed = array<vec4f, HEAD_QUADS>();
    for (var key = local / QUERIES; key < input_pixels(); key += SLICES) {
        let start = key * op.input_quads + first.y;
        var products = vec4f();
        for (var quad = 0u; quad < HEAD_QUADS; quad++) {
            products += query[quad] * vec4f(keys[start + op.key_quad + quad]);
        }
        let score = dot(products, vec4f(SCALE));
        // What came before is rescaled whenever the highest score rises.
        let shares = share_of(vec4f(highest, score, 0.0, 0.0), max(highest, score));
        for (var quad = 0u; quad < HEAD_QUADS; quad++) {
            let value = vec4f(values[start + op.value_quad + quad]);
            mixed[quad] = mixed[quad] * shares.x + value * shares.y;
        }
        total = total * shares.x + shares.y;
        highest = max(highest, score);
    }

    highests[local] = highest;
    totals[local] = total;
    workgroupBarrier();
    var highest_of_all = LOWEST;
    for (var slice = 0u; slice < SLICES; slice++) {
        highest_of_all = max(highest_of_all, highests[slice * QUERIES + local % QUERIES]);
    }
    var total_of_all = 0.0;
    for (var slice = 0u; slice < SLICES; slice++) {
        let thread = slice * QUERIES + local % QUERIES;
        total_of_all += totals[thread] * share_of(vec4f(highests[thread]), highest_of_all).x;
    }
    let part = share_of(vec4f(highest), highest_of_all).x / total_of_all;
    for (var octet = 0u; octet < HEAD_QUADS / 2u; octet++) {
        let sum = fold(local, QUERIES, Octet(mixed[2u * octet], mixed[2u * octet + 1u]) * part);
        if local < QUERIES && pixel < pixels() {
            store(pixel * op.quads + first.y + 2u * octet, sum[0]);
            store(pixel * op.quads + first.y + 2u * octet + 1u, sum[1]);
        }
    }
}
