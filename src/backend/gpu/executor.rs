//! Running a photo through a program, in submissions that stay short.

use std::time::Instant;

use edgecap_format::Network;

use super::{
    Adapter,
    adapter::Gpu,
    pace::{Pace, Piece},
    program::Program,
    steps::Steps,
};
use crate::{
    Canceller, Device, Error, Precision,
    backend::{Executor, Results},
};

/// What follows the results in the read-back: whether a half overflowed.
const OVERFLOW_BYTES: usize = size_of::<u32>();

/// Runs a network through wgpu.
pub struct GpuExecutor {
    pub(in crate::backend) gpu: Gpu,
    pub(super) program: Program,
    network: Network,
    pace: Pace,
    readback: wgpu::Buffer,
    /// The next submission. It is recorded while the GPU runs the one before, since on a large GPU
    /// recording a small network takes as long as running it.
    ready: Option<(Vec<Piece>, wgpu::CommandBuffer)>,
}

impl GpuExecutor {
    /// Opens the adapter, compiles the kernels and uploads the weights.
    pub fn new(network: &Network, adapter: &Adapter, precision: Precision) -> Result<Self, Error> {
        let gpu = Gpu::open(adapter)?;
        let program = Program::new(&gpu, network, precision)?;
        let size: usize = program.outputs.iter().map(|(_, layout)| layout.bytes()).sum();
        let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
        let readback = gpu.buffer(size + OVERFLOW_BYTES, usage);
        gpu.check()?;
        let (network, pace) = (network.clone(), Pace::default());
        Ok(Self { gpu, program, network, pace, readback, ready: None })
    }

    /// The entry point and the WGSL of each kernel that [`new`](Self::new) would compile.
    pub fn kernels(
        network: &Network,
        adapter: &Adapter,
        precision: Precision,
    ) -> Result<Vec<(&'static str, String)>, Error> {
        let Steps { setup, steps, .. } = Steps::new(network, adapter.abilities, precision)?;
        let kernels = setup.into_iter().chain(steps).map(|step| step.kernel);
        Ok(kernels.map(|kernel| (kernel.entry_point, kernel.source())).collect())
    }

    /// The last pieces of all are followed by the copying of the results.
    fn record(&self, pieces: &[Piece]) -> wgpu::CommandBuffer {
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        self.program.record(pieces, &mut encoder.begin_compute_pass(&Default::default()));
        if self.are_last(pieces) {
            let outputs = self.program.outputs.iter().map(|(buffer, at)| (buffer, at.bytes()));
            let mut offset = 0;
            for (buffer, size) in outputs.chain([(&self.program.overflow, OVERFLOW_BYTES)]) {
                encoder.copy_buffer_to_buffer(buffer, 0, &self.readback, offset, size as u64);
                offset += size as u64;
            }
            // If mapping fails, so does `get_mapped_range`.
            encoder.map_buffer_on_submit(&self.readback, wgpu::MapMode::Read, .., drop);
        }
        encoder.finish()
    }

    fn are_last(&self, pieces: &[Piece]) -> bool {
        self.pace.next(&self.program.work, pieces.last()).is_empty()
    }

    /// Runs some pieces to their end.
    fn submit(&mut self, pieces: &[Piece]) -> Result<(), Error> {
        let start = Instant::now();
        self.program.aim(&self.gpu, pieces);
        let ready = self.ready.take().filter(|(recorded, _)| recorded == pieces);
        self.gpu
            .queue
            .submit([ready.map_or_else(|| self.record(pieces), |(_, commands)| commands)]);
        if pieces[0] == (0, 0..self.program.work[0].groups) && self.are_last(pieces) {
            self.ready = Some((pieces.into(), self.record(pieces)));
        }
        self.gpu.wait()?;
        log::debug!("a submission took {:?}", start.elapsed());
        self.pace.learn(&self.program.work, pieces, start.elapsed());
        Ok(())
    }

    /// Returns whether the results are sound, which they are not if a half overflowed.
    fn read_back(&self, results: &mut Results) -> Result<bool, Error> {
        let mapped = self.readback.get_mapped_range(..).map_err(|error| self.gpu.failure(error))?;
        let mut rest: &[u8] = &mapped;
        for (result, (_, layout)) in results.each_mut().into_iter().zip(&self.program.outputs) {
            let value;
            (value, rest) = rest.split_at(layout.bytes());
            layout.unpack(value, result);
        }
        let is_sound = rest == [0; OVERFLOW_BYTES];
        drop(mapped);
        self.readback.unmap();
        Ok(is_sound)
    }
}

impl Executor for GpuExecutor {
    fn run(
        &mut self,
        rgb: &[u8],
        results: &mut Results,
        canceller: &Canceller,
    ) -> Result<(), Error> {
        assert_eq!(rgb.len(), self.network.input.width * self.network.input.height * 3);
        self.gpu.check()?;
        self.gpu.write(&self.program.picture, [rgb]);
        let mut last = None;
        while let pieces @ [.., end] = &self.pace.next(&self.program.work, last.as_ref())[..] {
            canceller.check()?;
            self.submit(pieces)?;
            last = Some(end.clone());
        }
        if self.read_back(results)? {
            return Ok(());
        }
        log::warn!("the model's values are too large for fp16, so {} uses f32", self.device());
        let mut adapter = self.gpu.adapter.clone();
        adapter.abilities = adapter.abilities.in_floats();
        // A small GPU has no room for both.
        self.gpu.device.destroy();
        let _ = self.gpu.wait();
        *self = Self::new(&self.network, &adapter, Precision::Fast)?;
        self.run(rgb, results, canceller)
    }

    fn device(&self) -> Device {
        self.gpu.adapter.name
    }
}
