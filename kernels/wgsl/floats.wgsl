// For a network that runs in f32 throughout, which needs no optional feature.

fn check_range(quad: vec4f) {}
