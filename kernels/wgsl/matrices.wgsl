// Cooperative matrices, which a subgroup of 32 threads holds and multiplies as one.

enable wgpu_cooperative_matrix;

const SIDE = 16u;
const SUBGROUP_SIZE = 32u;

alias Left = coop_mat16x16<f16, A>;
alias Right = coop_mat16x16<f16, B>;
alias Sum = coop_mat16x16<f32, C>;
