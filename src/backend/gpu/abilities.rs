//! What the kernels may use on an adapter.

use wgpu::{CooperativeScalarType as Scalar, Features, Limits};

use crate::backend::DeviceKind;

/// With the one that reports an overflow.
const BUFFERS_FOR_HALVES: u32 = 5;

/// A kind of cooperative matrix: a square of halves, with sums in f32.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Matrices {
    /// The rows, and the columns.
    pub side: usize,
    /// The threads that hold one between them.
    pub subgroup_size: usize,
}

impl Matrices {
    /// Those that the kernels are written for: NVIDIA's, and lavapipe's, on which they are tested.
    pub const ALL: [Self; 2] =
        [Self { side: 16, subgroup_size: 32 }, Self { side: 8, subgroup_size: 8 }];
    const FEATURES: Features = Features::EXPERIMENTAL_COOPERATIVE_MATRIX.union(Features::SUBGROUP);

    fn workgroup_bytes(self) -> u32 {
        self.side as u32 * (3 << 10)
    }

    fn are_on(self, adapter: &wgpu::Adapter) -> bool {
        let info = adapter.get_info();
        let is_ours = |kind: &wgpu::CooperativeMatrixProperties| {
            [kind.m_size, kind.n_size, kind.k_size] == [self.side as u32; 3]
                && (kind.ab_type, kind.cr_type) == (Scalar::F16, Scalar::F32)
        };
        adapter.features().contains(Self::FEATURES)
            && [info.subgroup_min_size, info.subgroup_max_size] == [self.subgroup_size as u32; 2]
            && adapter.limits().max_compute_workgroup_storage_size >= self.workgroup_bytes()
            && adapter.cooperative_matrix_properties().iter().any(is_ours)
    }
}

/// What the kernels may use, and how large the GPU is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Abilities {
    /// Storing and multiplying fp16.
    pub halves: bool,
    /// They need `halves` too.
    pub matrices: Option<Matrices>,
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
        let matrices = Matrices::ALL.into_iter().find(|kind| halves && kind.are_on(adapter));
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
        Self { halves, matrices: None, ..self }
    }

    pub(super) fn in_floats(self) -> Self {
        Self { halves: false, matrices: None, ..self }
    }

    pub(super) fn features(self) -> Features {
        let mut features = Features::empty();
        features.set(Features::SHADER_F16, self.halves);
        features.set(Matrices::FEATURES, self.matrices.is_some());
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
        if let Some(matrices) = self.matrices {
            limits.max_compute_workgroup_storage_size = matrices.workgroup_bytes();
        }
        limits
    }
}
