//! The WGSL executor: one upload of bytes, every operator on the GPU, and one read-back.

mod adapter;
mod kernel;
mod pace;
mod program;
mod shared;

use std::time::Instant;

use edgecap_format::Network;

use self::{
    adapter::Gpu,
    pace::{Pace, Piece},
    program::Program,
};
pub use self::{adapter::devices, shared::OpenGpus};
use super::{Api, Device, Executor, Results};
use crate::{Canceller, Error};

/// Runs a network through wgpu, within its downlevel limits and with no optional feature.
pub struct GpuExecutor {
    gpu: Gpu,
    program: Program,
    pace: Pace,
    picture_bytes: usize,
    readback: wgpu::Buffer,
}

impl GpuExecutor {
    /// Opens the adapter, compiles the kernels and uploads the weights.
    pub fn new(network: &Network, api: Api, index: Option<usize>) -> Result<Self, Error> {
        let gpu = Gpu::open(api, index)?;
        let program = Program::new(&gpu, network)?;
        let size = program.outputs.iter().map(|(_, layout)| layout.bytes()).sum();
        let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
        let readback = program::buffer(&gpu, size, usage);
        gpu.check()?;
        let picture_bytes = network.input.width * network.input.height * 3;
        Ok(Self { gpu, program, pace: Pace::default(), picture_bytes, readback })
    }

    fn upload(&self, rgb: &[u8]) {
        // Uploads are made of whole words.
        let (words, rest) = rgb.split_at(rgb.len() / 4 * 4);
        self.gpu.queue.write_buffer(&self.program.upload, 0, words);
        if !rest.is_empty() {
            let mut last = [0; 4];
            last[..rest.len()].copy_from_slice(rest);
            self.gpu.queue.write_buffer(&self.program.upload, words.len() as u64, &last);
        }
    }

    /// Runs some pieces to their end. The last of all is followed by the copying of the results.
    fn submit(&mut self, pieces: &[Piece]) -> Result<(), Error> {
        let start = Instant::now();
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        self.program.record(&self.gpu, pieces, &mut encoder);
        if self.pace.next(&self.program.work, pieces.last()).is_empty() {
            let mut offset = 0;
            for (buffer, layout) in &self.program.outputs {
                let size = layout.bytes() as u64;
                encoder.copy_buffer_to_buffer(buffer, 0, &self.readback, offset, size);
                offset += size;
            }
        }
        self.gpu.queue.submit([encoder.finish()]);
        self.gpu.wait()?;
        log::debug!("a submission took {:?}", start.elapsed());
        self.pace.learn(&self.program.work, pieces, start.elapsed());
        Ok(())
    }

    fn read_back(&self, results: &mut Results) -> Result<(), Error> {
        // If mapping fails, so does `get_mapped_range`.
        self.readback.map_async(wgpu::MapMode::Read, .., drop);
        self.gpu.wait()?;
        let mapped = self.readback.get_mapped_range(..).map_err(|error| self.gpu.failure(error))?;
        let mut floats: &[f32] = bytemuck::cast_slice(&mapped);
        for (result, (_, layout)) in results.each_mut().into_iter().zip(&self.program.outputs) {
            let value;
            (value, floats) = floats.split_at(layout.bytes() / size_of::<f32>());
            result.clear();
            for pixel in value.chunks_exact(layout.quads * 4) {
                result.extend_from_slice(&pixel[..layout.shape.channels]);
            }
        }
        drop(mapped);
        self.readback.unmap();
        Ok(())
    }
}

impl Executor for GpuExecutor {
    fn run(
        &mut self,
        rgb: &[u8],
        results: &mut Results,
        canceller: &Canceller,
    ) -> Result<(), Error> {
        assert_eq!(rgb.len(), self.picture_bytes);
        self.gpu.check()?;
        self.upload(rgb);
        let mut last = None;
        while let pieces @ [.., end] = &self.pace.next(&self.program.work, last.as_ref())[..] {
            canceller.check()?;
            self.submit(pieces)?;
            last = Some(end.clone());
        }
        self.read_back(results)
    }

    fn device(&self) -> Device {
        self.gpu.name
    }
}
