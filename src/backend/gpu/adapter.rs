//! Finding an adapter and opening it, with its faults turned into values.

use std::sync::{Arc, OnceLock};

use pollster::block_on;

use crate::{
    Error,
    backend::{Api, Device, DeviceInfo, DeviceKind},
    error::one_line,
};

/// An open device.
pub struct Gpu {
    pub name: Device,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    /// The first thing that went wrong. Left to itself, wgpu would panic.
    fault: Arc<OnceLock<String>>,
}

impl Gpu {
    pub fn open(api: Api, index: Option<usize>) -> Result<Self, Error> {
        let missing = |why| Error::NoDevice { device: Device::Gpu { api, index }, why };
        let adapters = adapters(api);
        let index = index.unwrap_or(0);
        let adapter = adapters.get(index).ok_or_else(|| match adapters.len() {
            0 => missing("no driver for it was found".into()),
            count => missing(format!("the highest index is {}", count - 1)),
        })?;
        let descriptor = wgpu::DeviceDescriptor {
            required_limits: wgpu::Limits::downlevel_defaults(),
            ..Default::default()
        };
        let (device, queue) = block_on(adapter.request_device(&descriptor))
            .map_err(|error| missing(one_line(&error)))?;

        let fault = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (fault.clone(), fault.clone());
        device.on_uncaptured_error(Arc::new(move |error| {
            on_error.get_or_init(|| one_line(&error));
        }));
        device.set_device_lost_callback(move |_, message| {
            on_loss.get_or_init(|| format!("the device was lost: {}", one_line(&message)));
        });
        Ok(Self { name: Device::Gpu { api, index: Some(index) }, device, queue, fault })
    }

    /// Fails if anything has gone wrong on the device.
    pub fn check(&self) -> Result<(), Error> {
        self.fault.get().map_or(Ok(()), |why| Err(self.failure(why)))
    }

    /// Waits for all that has been submitted.
    pub fn wait(&self) -> Result<(), Error> {
        let waited = self.device.poll(wgpu::PollType::wait_indefinitely());
        self.check()?;
        waited.map(drop).map_err(|error| self.failure(error))
    }

    pub fn failure(&self, why: impl ToString) -> Error {
        Error::Gpu { device: self.name, why: one_line(&why) }
    }
}

pub fn devices(api: Api) -> Vec<DeviceInfo> {
    let describe = |(index, adapter): (usize, &wgpu::Adapter)| DeviceInfo {
        device: Device::Gpu { api, index: Some(index) },
        kind: kind(adapter),
        name: adapter.get_info().name,
    };
    adapters(api).iter().enumerate().map(describe).collect()
}

/// Real GPUs come first, so that index 0 is a software renderer only when there is nothing else.
fn adapters(api: Api) -> Vec<wgpu::Adapter> {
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
    adapters
}

fn kind(adapter: &wgpu::Adapter) -> DeviceKind {
    match adapter.get_info().device_type {
        wgpu::DeviceType::DiscreteGpu => DeviceKind::DiscreteGpu,
        wgpu::DeviceType::IntegratedGpu => DeviceKind::IntegratedGpu,
        wgpu::DeviceType::VirtualGpu | wgpu::DeviceType::Other => DeviceKind::OtherGpu,
        wgpu::DeviceType::Cpu => DeviceKind::SoftwareRenderer,
    }
}
