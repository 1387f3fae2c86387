//! Letting a model's captioners take turns on a GPU, so that its weights go up once.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use edgecap_format::Network;

use super::GpuExecutor;
use crate::{
    Canceller, Device, Error,
    backend::{Api, Executor, Results},
};

/// The executors of one network that are in use.
#[derive(Default)]
pub struct OpenGpus(Mutex<Vec<(Device, Weak<Mutex<GpuExecutor>>)>>);

pub struct SharedGpu(Device, Arc<Mutex<GpuExecutor>>);

impl OpenGpus {
    /// One that has failed is not shared again, so a new captioner gets a new device.
    pub fn share(
        &self,
        network: &Network,
        api: Api,
        index: Option<usize>,
    ) -> Result<SharedGpu, Error> {
        let device = Device::Gpu { api, index: index.or(Some(0)) };
        let mut open = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let is_sound = |executor: &Arc<Mutex<GpuExecutor>>| {
            executor.lock().is_ok_and(|e| e.gpu.check().is_ok())
        };
        open.retain(|(_, executor)| executor.upgrade().as_ref().is_some_and(is_sound));
        if let Some(executor) =
            open.iter().filter(|(other, _)| *other == device).find_map(|(_, e)| e.upgrade())
        {
            return Ok(SharedGpu(device, executor));
        }
        let executor = Arc::new(Mutex::new(GpuExecutor::new(network, api, index)?));
        open.push((device, Arc::downgrade(&executor)));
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
