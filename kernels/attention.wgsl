// Attention with an online softmax, so that no matrix of scores is stored. A thread computes sixteen
// channels for one query. The input's size in `op` is that of the keys.

@group(0) @binding(2) var<storage, read> queries: array<vec4f>;
@group(0) @binding(3) var<storage, read> keys: array<vec4f>;
@group(0) @binding(4) var<storage, read> values: array<vec4f>;

@compute @workgroup_size(GROUP_SIZE)
fn attention(@builtin(global_invocation_id) id: vec3u) {
    let result = thread_index(id) * 4u;
    if result >= op.width * op.height * op.quads {
        return;
    }
    let quad = result % op.quads;
    let into_head = quad % op.head_quads;
    let scale = inverseSqrt(f32(4u * op.head_quads));

    var highest = LOWEST;
    var total = 0.0;
    var mixed = mat4x4f();
    for (var key = 0u; key < op.input_width * op.input_height; key++) {
        let at = key * op.quads + quad;
        var products = vec4f(0.0);
        for (var i = 0u; i < op.head_quads; i++) {
            products += queries[result - into_head + i] * keys[at - into_head + i];
        }
        let score = dot(products, vec4f(scale));
        // What came before is rescaled whenever the highest score rises.
        let new_highest = max(highest, score);
        let shares = exp(max(vec2f(highest, score) - new_highest, vec2f(-80.0)));
        let value = mat4x4f(values[at], values[at + 1u], values[at + 2u], values[at + 3u]);
        mixed = mixed * shares.x + value * shares.y;
        total = total * shares.x + shares.y;
        highest = new_highest;
    }
    for (var column = 0u; column < 4u; column++) {
        output[result + column] = mixed[column] / total;
    }
}
