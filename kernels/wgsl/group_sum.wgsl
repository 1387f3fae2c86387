// A sum over a workgroup that every thread gets, through workgroup memory alone.

const RUNS = 8u;

var<workgroup> terms: array<f32, GROUP_SIZE>;
var<workgroup> run_sums: array<f32, RUNS>;

fn group_sum(local: u32, term: f32) -> f32 {
    terms[local] = term;
    workgroupBarrier();
    if local < RUNS {
        var sum = 0.0;
        for (var run = 0u; run < GROUP_SIZE / RUNS; run++) {
            sum += terms[run * RUNS + local];
        }
        run_sums[local] = sum;
    }
    workgroupBarrier();
    var sum = 0.0;
    for (var run = 0u; run < RUNS; run++) {
        sum += run_sums[run];
    }
    return sum;
}
