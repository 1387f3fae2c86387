// Four independent products of cooperative matrices a round.

enable f16;
enable wgpu_cooperative_matrix;

alias Sum = coop_mat16x16<f32, C>;

@group(0) @binding(0) var<storage, read_write> sink: array<vec4f>;

var<workgroup> factors: array<vec4h, 256>;

@compute @workgroup_size(256)
fn main(@builtin(local_invocation_index) local: u32) {
    factors[local] = vec4h(sin(f32(local)) * vec4f(1.0, 0.3, -0.7, -0.6));
    workgroupBarrier();
    let left = coopLoadT<coop_mat16x16<f16, A>>(&factors[0], 4u);
    let right = coopLoad<coop_mat16x16<f16, B>>(&factors[64], 4u);
    var a = coopLoadT<Sum>(&sink[0], 4u);
    var b = coopLoadT<Sum>(&sink[64], 4u);
    var c = coopLoadT<Sum>(&sink[128], 4u);
    var d = coopLoadT<Sum>(&sink[192], 4u);
    for (var turn = 0u; turn < 1024u; turn++) {
        a = coopMultiplyAdd(left, right, a);
        b = coopMultiplyAdd(left, right, b);
        c = coopMultiplyAdd(left, right, c);
        d = coopMultiplyAdd(left, right, d);
    }
    coopStoreT(a + b + c + d, &sink[0], 4u);
}
