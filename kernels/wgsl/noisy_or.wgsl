// The noisy-OR as a sum: 1 - ∏(1 - sigmoid(x)) is 1 - exp(-Σ softplus(x)). Near zero both functions
// are series, which keep the digits of a small probability.

const SMALL = vec4f(0.03);

fn softplus(x: vec4f) -> vec4f {
    let t = exp(max(-abs(x), vec4f(-80.0)));
    return max(x, vec4f()) + select(log(1.0 + t), t * (1.0 - t * (0.5 - t / 3.0)), t < SMALL);
}

fn chance_of_any(sum: vec4f) -> vec4f {
    let t = min(sum, vec4f(80.0));
    return select(1.0 - exp(-t), t * (1.0 - t * (0.5 - t / 6.0)), t < SMALL);
}
