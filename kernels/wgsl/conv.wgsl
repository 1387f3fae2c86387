// Convolution on any GPU.

@compute @workgroup_size(GROUP_SIZE)
fn conv(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) local: u32) {
    let start = tile_start(group_index(id), vec2u(ROWS * PIXEL_LANES, OCTET_LANES));
    let pixel = start.x + local / OCTET_LANES % PIXEL_LANES;
    let octet = start.y + local % OCTET_LANES;
    var sums = multiply(local, pixel, octet);
    if local < SLICE_THREADS {
        for (var row = 0u; row < ROWS; row++) {
            finish_with_residual(pixel + row * PIXEL_LANES, 2u * octet, sums[row][0]);
            finish_with_residual(pixel + row * PIXEL_LANES, 2u * octet + 1u, sums[row][1]);
        }
    }
}
