// 128 fused multiply-adds a round, in sixteen independent chains.

@group(0) @binding(0) var<storage, read_write> sink: array<vec4f>;

fn twice(x: vec4<Number>, scale: vec4<Number>, shift: vec4<Number>) -> vec4<Number> {
    return fma(fma(x, scale, shift), scale, shift);
}

fn eight_times(x: vec4<Number>, scale: vec4<Number>, shift: vec4<Number>) -> vec4<Number> {
    return twice(twice(twice(twice(x, scale, shift), scale, shift), scale, shift), scale, shift);
}

@compute @workgroup_size(256)
fn main(@builtin(local_invocation_index) local: u32) {
    // These are loaded, so that the compiler cannot work the loop out.
    let scale = vec4(Number(sink[local].x) + 0.5);
    let shift = vec4(Number(sink[local].y) + 0.25);
    var a = vec4<Number>(sink[local]);
    var b = a + 1.0;
    var c = a + 2.0;
    var d = a + 3.0;
    for (var turn = 0u; turn < 1024u; turn++) {
        a = eight_times(a, scale, shift);
        b = eight_times(b, scale, shift);
        c = eight_times(c, scale, shift);
        d = eight_times(d, scale, shift);
    }
    if dot(a + b + c + d, vec4(1.0)) < 0.0 {
        sink[local] = vec4f(a);
    }
}
