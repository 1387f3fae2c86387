//! Finding an adapter and opening it, with its faults turned into values.

use std::sync::{Arc, OnceLock};

use pollster::block_on;

use super::Abilities;
use crate::{
    Error,
    backend::{Api, Device, DeviceInfo, DeviceKind},
    error::one_line,
};

/// A GPU that has been found, and what may be used on it.
#[derive(Clone, Debug)]
pub struct Adapter {
    /// Those that make it faster. A test or a benchmark may choose others that it has.
    pub abilities: Abilities,
    pub(super) name: Device,
    pub(super) inner: wgpu::Adapter,
}

impl Adapter {
    /// The one that a device names.
    pub fn find(device: Device) -> Result<Self, Error> {
        let missing = |why| Error::NoDevice { device, why };
        let Device::Gpu { api, index } = device else { return Err(missing("it is no GPU".into())) };
        let adapters = Self::all(api);
        adapters.get(index.unwrap_or(0)).cloned().ok_or_else(|| match adapters.len() {
            0 => missing("no driver for it was found".into()),
            count => missing(format!("the highest index is {}", count - 1)),
        })
    }

    /// Real GPUs come first, so that index 0 is a software renderer only when there is nothing else.
    pub fn all(api: Api) -> Vec<Self> {
        let backends = match api {
            Api::Vulkan => wgpu::Backends::VULKAN,
            Api::Metal => wgpu::Backends::METAL,
            Api::Dx12 => wgpu::Backends::DX12,
            Api::Gl => wgpu::Backends::GL,
        };
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
            backends,
            flags: wgpu::InstanceFlags::empty(),
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        });
        let mut adapters = block_on(instance.enumerate_adapters(backends));
        adapters.sort_by_key(kind);
        let named = |(index, inner)| Self {
            abilities: Abilities::of(&inner).that_pay_on(kind(&inner)),
            name: Device::Gpu { api, index: Some(index) },
            inner,
        };
        adapters.into_iter().enumerate().map(named).collect()
    }

    /// All the abilities that it has.
    pub fn offered(&self) -> Abilities {
        Abilities::of(&self.inner)
    }

    /// What [`devices`](crate::devices) says of it.
    pub fn info(&self) -> DeviceInfo {
        DeviceInfo { device: self.name, kind: kind(&self.inner), name: self.inner.get_info().name }
    }

    /// A device with its abilities and no others.
    pub fn open(&self) -> Result<(wgpu::Device, wgpu::Queue), Error> {
        let caching = self.inner.features() & wgpu::Features::PIPELINE_CACHE;
        let descriptor = wgpu::DeviceDescriptor {
            required_features: self.abilities.features() | caching,
            required_limits: self.abilities.limits(),
            // SAFETY: wgpu does not check a cooperative matrix's type or bounds. The type is one that
            // the adapter lists, and the kernels keep each load and store within its array.
            experimental_features: unsafe { wgpu::ExperimentalFeatures::enabled() },
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        block_on(self.inner.request_device(&descriptor))
            .map_err(|error| Error::NoDevice { device: self.name, why: one_line(&error) })
    }
}

/// An open device.
pub struct Gpu {
    pub adapter: Adapter,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    /// The first thing that went wrong. Left to itself, wgpu would panic.
    fault: Arc<OnceLock<String>>,
}

impl Gpu {
    pub fn open(adapter: &Adapter) -> Result<Self, Error> {
        let (device, queue) = adapter.open()?;
        let fault = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (fault.clone(), fault.clone());
        device.on_uncaptured_error(Arc::new(move |error| {
            on_error.get_or_init(|| one_line(&error));
        }));
        device.set_device_lost_callback(move |_, message| {
            on_loss.get_or_init(|| format!("the device was lost: {}", one_line(&message)));
        });
        Ok(Self { adapter: adapter.clone(), device, queue, fault })
    }

    /// Fails if anything has gone wrong on the device.
    pub fn check(&self) -> Result<(), Error> {
        self.fault.get().map_or(Ok(()), |why| Err(self.failure(why)))
    }

    /// Waits for all that has been submitted.
    pub fn wait(&self) -> Result<(), Error> {
        // wgpu's own `poll` panics if the device is lost meanwhile.
        let core = self.device.as_core().expect("only a browser has another implementation");
        if let Err(error) = core.poll(wgpu::wgt::PollType::wait_indefinitely()) {
            self.fault.get_or_init(|| one_line(&error));
        }
        self.check()
    }

    pub fn failure(&self, why: impl ToString) -> Error {
        Error::Gpu { device: self.adapter.name, why: one_line(&why) }
    }

    /// It starts as zeros.
    pub fn buffer(&self, size: usize, usage: wgpu::BufferUsages) -> wgpu::Buffer {
        let size = (size as u64).next_multiple_of(wgpu::COPY_BUFFER_ALIGNMENT);
        let descriptor =
            wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        self.device.create_buffer(&descriptor)
    }

    /// Writes a whole buffer, from pieces that are copied only once. What they leave is zeros.
    pub fn write<'a>(&self, buffer: &wgpu::Buffer, pieces: impl IntoIterator<Item = &'a [u8]>) {
        let size = wgpu::BufferSize::new(buffer.size()).expect("no buffer is empty");
        // If there is no view, the fault has been noted.
        if let Some(mut view) = self.queue.write_buffer_with(buffer, 0, size) {
            let mut end = 0;
            for piece in pieces {
                view.slice(end..end + piece.len()).copy_from_slice(piece);
                end += piece.len();
            }
            view.slice(end..).fill(0);
        }
    }
}

fn kind(adapter: &wgpu::Adapter) -> DeviceKind {
    match adapter.get_info().device_type {
        wgpu::DeviceType::DiscreteGpu => DeviceKind::DiscreteGpu,
        wgpu::DeviceType::IntegratedGpu => DeviceKind::IntegratedGpu,
        wgpu::DeviceType::VirtualGpu | wgpu::DeviceType::Other => DeviceKind::OtherGpu,
        wgpu::DeviceType::Cpu => DeviceKind::SoftwareRenderer,
    }
}
