//! Naming and listing devices.

use std::{fmt, str::FromStr};

use super::InstructionSet;
use crate::Error;

/// Where the network runs. It parses from, and prints as, `auto`, `cpu`, `vulkan`, `vulkan:1`, ….
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Device {
    /// Whichever would finish the [`Workload`](crate::Workload) first, by a measurement that is made
    /// once and remembered. It is never a software renderer, and the CPU takes over if a GPU fails.
    #[default]
    Auto,
    /// The processor's vector units.
    Cpu,
    /// A GPU. There is no falling back: if it is not there, that is an error.
    Gpu {
        /// The graphics interface to reach it through.
        api: Api,
        /// Its place among that interface's [`devices`]. The default is the first.
        index: Option<usize>,
    },
}

/// A graphics interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Api {
    Vulkan,
    Metal,
    Dx12,
    Gl,
}

impl Api {
    /// Every interface, whether or not this system has it.
    pub const ALL: [Self; 4] = [Self::Vulkan, Self::Metal, Self::Dx12, Self::Gl];

    fn name(self) -> &'static str {
        match self {
            Self::Vulkan => "vulkan",
            Self::Metal => "metal",
            Self::Dx12 => "dx12",
            Self::Gl => "gl",
        }
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let unknown = || Error::UnknownDevice(text.into());
        let lowercase = text.to_lowercase();
        let (name, index) = match lowercase.split_once(':') {
            Some((name, index)) => (name, Some(index.parse().map_err(|_| unknown())?)),
            None => (lowercase.as_str(), None),
        };
        match (name, index) {
            ("auto", None) => Ok(Self::Auto),
            ("cpu", None) => Ok(Self::Cpu),
            _ => {
                let api = Api::ALL.into_iter().find(|api| api.name() == name);
                Ok(Self::Gpu { api: api.ok_or_else(unknown)?, index })
            }
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => formatter.pad("auto"),
            Self::Cpu => formatter.pad("cpu"),
            Self::Gpu { api, index: None } => formatter.pad(api.name()),
            Self::Gpu { api, index: Some(index) } => {
                formatter.pad(&format!("{}:{index}", api.name()))
            }
        }
    }
}

/// What kind of hardware a device is. GPUs sort from the likeliest to be fast.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DeviceKind {
    /// The processor itself.
    Processor,
    /// A GPU with memory of its own.
    DiscreteGpu,
    /// A GPU that shares the processor's memory.
    IntegratedGpu,
    /// A virtual GPU, or one whose driver does not say.
    OtherGpu,
    /// A program that imitates a GPU on the processor, slowly.
    SoftwareRenderer,
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Processor => "processor",
            Self::DiscreteGpu => "discrete GPU",
            Self::IntegratedGpu => "integrated GPU",
            Self::OtherGpu => "GPU",
            Self::SoftwareRenderer => "software renderer",
        })
    }
}

/// A device that this machine has.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// How to ask for it.
    pub device: Device,
    /// What it is.
    pub kind: DeviceKind,
    /// The adapter's name, or the processor's instruction set.
    pub name: String,
}

/// Lists the CPU, then each GPU. This wakes every graphics driver, so it is slow.
pub fn devices() -> Vec<DeviceInfo> {
    let name = InstructionSet::best().name().into();
    let found = [DeviceInfo { device: Device::Cpu, kind: DeviceKind::Processor, name }].into_iter();
    #[cfg(feature = "gpu")]
    let found = found.chain(Api::ALL.into_iter().flat_map(super::Adapter::all).map(|a| a.info()));
    found.collect()
}
