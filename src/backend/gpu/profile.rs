//! Timing each dispatch, by the GPU's own clock.

use std::time::Duration;

use wgpu::BufferUsages as Usage;

use super::{
    GpuExecutor,
    pace::{MAX_GROUPS, Piece},
};
use crate::Error;

/// Each has two timestamps, and a set of those has a limit.
const AT_ONCE: usize = wgpu::QUERY_SET_MAX_QUERIES as usize / 2;

impl GpuExecutor {
    /// Runs the last photo again, and gives the name and the time of each dispatch. It needs the
    /// adapter's `timers`, and does not cut the work into short submissions.
    pub fn profile(&mut self) -> Result<Vec<(String, Duration)>, Error> {
        let groups = Vec::from_iter(self.program.work.iter().map(|work| work.groups));
        let pieces = groups.iter().map(|&groups| 0..groups.min(MAX_GROUPS)).enumerate();
        let mut times = Vec::new();
        for pieces in Vec::from_iter(pieces).chunks(AT_ONCE) {
            times.extend(self.time(pieces)?);
        }
        // One with more groups than a dispatch may have is judged by its first.
        let whole = |(time, groups): (Duration, u32)| time * groups / groups.min(MAX_GROUPS);
        Ok(self
            .program
            .labels
            .iter()
            .cloned()
            .zip(times.into_iter().zip(groups).map(whole))
            .collect())
    }

    fn time(&mut self, pieces: &[Piece]) -> Result<Vec<Duration>, Error> {
        let (gpu, count) = (&self.gpu, 2 * pieces.len() as u32);
        let ty = wgpu::QueryType::Timestamp;
        let stamps =
            gpu.device.create_query_set(&wgpu::QuerySetDescriptor { label: None, ty, count });
        let bytes = count as usize * size_of::<u64>();
        let resolved = gpu.buffer(bytes, Usage::QUERY_RESOLVE | Usage::COPY_SRC);
        let readback = gpu.buffer(bytes, Usage::MAP_READ | Usage::COPY_DST);

        self.program.aim(gpu, pieces);
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        for (index, piece) in (0..).zip(pieces.chunks(1)) {
            let timestamp_writes = Some(wgpu::ComputePassTimestampWrites {
                query_set: &stamps,
                beginning_of_pass_write_index: Some(2 * index),
                end_of_pass_write_index: Some(2 * index + 1),
            });
            let descriptor = wgpu::ComputePassDescriptor { label: None, timestamp_writes };
            self.program.record(piece, &mut encoder.begin_compute_pass(&descriptor));
        }
        encoder.resolve_query_set(&stamps, 0..count, &resolved, 0);
        encoder.copy_buffer_to_buffer(&resolved, 0, &readback, 0, None);
        encoder.map_buffer_on_submit(&readback, wgpu::MapMode::Read, .., drop);
        gpu.queue.submit([encoder.finish()]);
        gpu.wait()?;

        let mapped = readback.get_mapped_range(..).map_err(|error| gpu.failure(error))?;
        let tick = f64::from(gpu.queue.get_timestamp_period()) * 1e-9;
        let time = |&[start, end]: &[u64; 2]| tick * end.saturating_sub(start) as f64;
        Ok(bytemuck::cast_slice(&mapped).iter().map(time).map(Duration::from_secs_f64).collect())
    }
}
