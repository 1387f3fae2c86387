//! What the kernels may use on an adapter.

use wgpu::{CooperativeScalarType as Scalar, Features, Limits};

use crate::backend::DeviceKind;

/// The workgroup memory that the kernels for cooperative matrices need.
const MATRIX_MEMORY: u32 = 48 << 10;
/// With the one that reports an overflow.
const BUFFERS_FOR_HALVES: u32 = 5;

/// What the kernels may use, and how large the GPU is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Abilities {
    /// Storing and multiplying fp16.
    pub halves: bool,
    /// Cooperative matrices of 16×16 halves, in subgroups of 32. They need `halves` too.
    pub matrices: bool,
    /// Timestamps, for [`GpuExecutor::profile`](super::GpuExecutor::profile).
    pub timers: bool,
    /// The size of the largest buffer.
    pub buffer_bytes: u64,
    /// About how many threads keep it busy.
    pub threads: usize,
    /// About how many numbers each of those can keep in registers.
    pub registers: usize,
}

impl Abilities {
    /// The same GPU with no optional feature, and within wgpu's downlevel limits.
    pub fn downlevel(self) -> Self {
        let buffer_bytes = Limits::downlevel_defaults().max_storage_buffer_binding_size;
        Self { timers: false, buffer_bytes, ..self.in_floats() }
    }

    pub(super) fn of(adapter: &wgpu::Adapter) -> Self {
        let (features, limits, info) = (adapter.features(), adapter.limits(), adapter.get_info());
        let halves = features.contains(Features::SHADER_F16)
            && limits.max_storage_buffers_per_shader_stage >= BUFFERS_FOR_HALVES;
        let is_ours = |kind: &wgpu::CooperativeMatrixProperties| {
            [kind.m_size, kind.n_size, kind.k_size] == [16; 3]
                && (kind.ab_type, kind.cr_type) == (Scalar::F16, Scalar::F32)
        };
        let matrices = halves
            && features.contains(Features::EXPERIMENTAL_COOPERATIVE_MATRIX | Features::SUBGROUP)
            && (info.subgroup_min_size, info.subgroup_max_size) == (32, 32)
            && limits.max_compute_workgroup_storage_size >= MATRIX_MEMORY
            && adapter.cooperative_matrix_properties().iter().any(is_ours);
        // No interface says how large a GPU is. Those in phones and on boards have few registers.
        let (threads, registers) = match info.device_type {
            wgpu::DeviceType::DiscreteGpu => (1 << 15, 128),
            wgpu::DeviceType::Cpu => (1 << 12, 128),
            _ => (1 << 12, 64),
        };
        Self {
            halves,
            matrices,
            timers: features.contains(Features::TIMESTAMP_QUERY),
            buffer_bytes: limits.max_storage_buffer_binding_size.min(limits.max_buffer_size),
            threads,
            registers,
        }
    }

    /// A software renderer imitates fp16, more slowly than it computes in f32. The kernels for
    /// cooperative matrices have not run on hardware, so only tests and the benchmark ask for them.
    pub(super) fn that_pay_on(self, kind: DeviceKind) -> Self {
        let halves = self.halves && kind != DeviceKind::SoftwareRenderer;
        Self { halves, matrices: false, ..self }
    }

    pub(super) fn in_floats(self) -> Self {
        Self { halves: false, matrices: false, ..self }
    }

    pub(super) fn features(self) -> Features {
        let mut features = Features::empty();
        features.set(Features::SHADER_F16, self.halves);
        features.set(Features::EXPERIMENTAL_COOPERATIVE_MATRIX | Features::SUBGROUP, self.matrices);
        features.set(Features::TIMESTAMP_QUERY, self.timers);
        features
    }

    /// No more than the kernels need, so that wgpu holds them to it on every adapter.
    pub(super) fn limits(self) -> Limits {
        let mut limits = Limits::downlevel_defaults();
        limits.max_storage_buffer_binding_size = self.buffer_bytes;
        limits.max_buffer_size = limits.max_buffer_size.max(self.buffer_bytes);
        if self.halves {
            limits.max_storage_buffers_per_shader_stage = BUFFERS_FOR_HALVES;
        }
        if self.matrices {
            limits.max_compute_workgroup_storage_size = MATRIX_MEMORY;
        }
        limits
    }
}
