//! Letting a model's captioners take turns on a GPU, so that its weights go up once.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use edgecap_format::Network;

use super::{Adapter, GpuExecutor};
use crate::{
    Canceller, Device, Error, Precision,
    backend::{Executor, Results},
};

/// The executors of one network that are in use.
#[derive(Default)]
pub struct OpenGpus(Mutex<Vec<(Key, Weak<Mutex<GpuExecutor>>)>>);

type Key = (Device, Precision);

pub struct SharedGpu(Device, Arc<Mutex<GpuExecutor>>);

impl OpenGpus {
    /// One that has failed is not shared again, so a new captioner gets a new device.
    pub fn share(
        &self,
        network: &Network,
        device: Device,
        precision: Precision,
        find: impl FnOnce() -> Result<Adapter, Error>,
    ) -> Result<SharedGpu, Error> {
        let mut open = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let is_sound = |executor: &Arc<Mutex<GpuExecutor>>| {
            executor.lock().is_ok_and(|e| e.gpu.check().is_ok())
        };
        open.retain(|(_, executor)| executor.upgrade().as_ref().is_some_and(is_sound));
        if let Some(executor) = open
            .iter()
            .filter(|(other, _)| *other == (device, precision))
            .find_map(|(_, e)| e.upgrade())
        {
            return Ok(SharedGpu(device, executor));
        }
        let executor = GpuExecutor::new(network, &find()?, precision)?;
        let executor = Arc::new(Mutex::new(executor));
        open.push(((device, precision), Arc::downgrade(&executor)));
        Ok(SharedGpu(device, executor))
    }
}

impl Executor for SharedGpu {
    fn run(
        &mut self,
        rgb: &[u8],
        results: &mut Results,
        canceller: &Canceller,
    ) -> Result<(), Error> {
        let failed =
            |_| Error::Gpu { device: self.0, why: "a thread panicked while using it".into() };
        self.1.lock().map_err(failed)?.run(rgb, results, canceller)
    }

    fn device(&self) -> Device {
        self.0
    }
}
