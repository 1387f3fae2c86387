// Cooperative matrices of SIDE by SIDE, which a subgroup holds and multiplies as one. A `Left` times
// a `Right`, both in fp16, is added to a `Sum` in f32.

enable wgpu_cooperative_matrix;

const SIDE_QUADS = SIDE / 4u;
