// Adding up across a workgroup.

var<workgroup> partials: array<Octet, GROUP_SIZE>;

// Each of the first `lanes` threads gets the sum over the threads that are a multiple of `lanes`
// after it. Both counts are powers of two.
fn fold(local: u32, lanes: u32, own: Octet) -> Octet {
    var sum = own;
    for (var span = GROUP_SIZE / 2u; span >= lanes; span /= 2u) {
        if local >= span && local < 2u * span {
            partials[local] = sum;
        }
        workgroupBarrier();
        if local < span {
            sum += partials[local + span];
        }
    }
    if lanes < GROUP_SIZE {
        workgroupBarrier();
    }
    return sum;
}
