//! The executors that run a pack's operator list, behind one small seam.

#[cfg(feature = "gpu")]
mod auto;
#[cfg(feature = "gpu")]
mod cache;
mod cpu;
mod device;
#[cfg(feature = "gpu")]
mod gpu;
mod plan;
mod reference;

#[cfg(feature = "gpu")]
pub use auto::{Speed, Survey, Trial};
pub use cpu::{CpuExecutor, CpuNetwork, Layer};
pub use device::{Api, Device, DeviceInfo, DeviceKind, devices};
#[cfg(feature = "gpu")]
pub(crate) use gpu::OpenGpus;
#[cfg(feature = "gpu")]
pub use gpu::{Abilities, Adapter, GpuExecutor, Matrices};
pub use reference::ReferenceExecutor;

pub use crate::kernels::InstructionSet;
use crate::{Canceller, Error, Model, Options};

/// The numbers of a network's [`Outputs`](edgecap_format::Outputs), each laid out as
/// `[row][column][channel]`. One that the network lacks is empty.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "they are described there")]
pub struct Results {
    pub words: Vec<f32>,
    pub regions: Vec<f32>,
    pub embedding: Vec<f32>,
    pub kinds: Vec<f32>,
}

impl Results {
    /// In field order.
    pub fn each(&self) -> [&Vec<f32>; 4] {
        [&self.words, &self.regions, &self.embedding, &self.kinds]
    }

    /// In field order.
    pub fn each_mut(&mut self) -> [&mut Vec<f32>; 4] {
        [&mut self.words, &mut self.regions, &mut self.embedding, &mut self.kinds]
    }
}

/// Runs one network, on buffers that it owns.
pub trait Executor: Send {
    /// Computes `results` from RGB bytes of the network's input size.
    ///
    /// # Panics
    /// If `rgb` has another size.
    fn run(
        &mut self,
        rgb: &[u8],
        results: &mut Results,
        canceller: &Canceller,
    ) -> Result<(), Error>;

    /// The device that does the work. Never [`Device::Auto`].
    fn device(&self) -> Device;
}

/// The arithmetic that a network may use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Precision {
    /// Integers on a processor, or fp16 on a GPU, where it multiplies those faster. Captions are as
    /// good, but not always the same.
    #[default]
    Fast,
    /// f32 throughout.
    Exact,
}

/// Starts the executor for a device. A device that is asked for by name is used or is an error.
pub fn executor(model: &Model, options: &Options) -> Result<Box<dyn Executor>, Error> {
    match options.device {
        #[cfg(feature = "gpu")]
        Device::Auto => auto::executor(model, options),
        #[cfg(feature = "gpu")]
        named @ Device::Gpu { api, index } => {
            let (network, device) =
                (&model.pack().network, Device::Gpu { api, index: index.or(Some(0)) });
            let find = || Adapter::find(named);
            Ok(Box::new(model.open_gpus().share(network, device, options.precision, find)?))
        }
        #[cfg(not(feature = "gpu"))]
        device @ Device::Gpu { .. } => {
            Err(Error::NoDevice { device, why: "this build leaves out the `gpu` feature".into() })
        }
        _ => on_cpu(model, options),
    }
}

fn on_cpu(model: &Model, options: &Options) -> Result<Box<dyn Executor>, Error> {
    let network = model.on_cpu(options.precision)?;
    Ok(Box::new(CpuExecutor::new(network, options.threads_or_default())?))
}
