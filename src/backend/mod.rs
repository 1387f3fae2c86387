//! The executors that run a pack's operator list, behind one small seam.

mod cpu;
mod device;
#[cfg(feature = "gpu")]
mod gpu;
mod plan;
mod reference;

use std::num::NonZeroUsize;

pub use cpu::CpuExecutor;
pub use device::{Api, Device, DeviceInfo, DeviceKind, devices};
use edgecap_format::Network;
#[cfg(feature = "gpu")]
pub use gpu::GpuExecutor;
pub use reference::ReferenceExecutor;

use crate::Error;
pub use crate::kernels::InstructionSet;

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
    fn run(&mut self, rgb: &[u8], results: &mut Results) -> Result<(), Error>;

    /// The device that does the work. Never [`Device::Auto`].
    fn device(&self) -> Device;
}

/// Starts the executor for a device. A device that is asked for by name is used or is an error.
pub fn executor(
    network: &Network,
    device: Device,
    threads: NonZeroUsize,
) -> Result<Box<dyn Executor>, Error> {
    match device {
        // Waking a GPU takes longer than the CPU needs for a whole caption.
        Device::Auto | Device::Cpu => {
            Ok(Box::new(CpuExecutor::new(network, InstructionSet::best(), threads)?))
        }
        #[cfg(feature = "gpu")]
        Device::Gpu { api, index } => Ok(Box::new(GpuExecutor::new(network, api, index)?)),
        #[cfg(not(feature = "gpu"))]
        Device::Gpu { .. } => {
            Err(Error::NoDevice { device, why: "this build leaves out the `gpu` feature".into() })
        }
    }
}
