// fc8, the sigmoid and the noisy-OR in one pass. A workgroup takes every region for its words.

@group(0) @binding(4) var<storage, read_write> probabilities: array<vec4f>;

@compute @workgroup_size(GROUP_SIZE)
fn words(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) local: u32) {
    let pixel = local / OCTET_LANES % PIXEL_LANES;
    let octet = group_index(id) * OCTET_LANES + local % OCTET_LANES;
    var sums = multiply(local, pixel, octet);
    var evidence = Octet();
    for (var row = 0u; row < ROWS; row++) {
        let region = pixel + row * PIXEL_LANES;
        if local < SLICE_THREADS && region < pixels() {
            evidence[0] += softplus(finish(region, 2u * octet, sums[row][0], vec4f()));
            evidence[1] += softplus(finish(region, 2u * octet + 1u, sums[row][1], vec4f()));
        }
    }
    evidence = fold(local, OCTET_LANES, evidence);
    if local < OCTET_LANES {
        probabilities[op.first_quad + 2u * octet] = chance_of_any(evidence[0]);
        probabilities[op.first_quad + 2u * octet + 1u] = chance_of_any(evidence[1]);
    }
}
