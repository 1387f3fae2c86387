//! Compiling a program's kernels, side by side and through the driver's cache.

use std::hash::BuildHasher;

use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::{adapter::Gpu, kernel::Kernel};
use crate::{Error, backend::cache};

pub type Pipelines<'a> = FxHashMap<&'a Kernel, wgpu::ComputePipeline>;

/// With `is_kept`, a driver that can save what it compiles does so for the next start.
pub fn compile<'a>(
    gpu: &Gpu,
    kernels: impl Iterator<Item = &'a Kernel>,
    is_kept: bool,
) -> Result<Pipelines<'a>, Error> {
    let kernels = FxHashSet::from_iter(kernels);
    let name = wgpu::util::pipeline_cache_key(&gpu.adapter.inner.get_info())
        .filter(|_| is_kept && gpu.device.features().contains(wgpu::Features::PIPELINE_CACHE))
        .map(|key| format!("{key}-{:x}", FxBuildHasher.hash_one(Vec::from_iter(&kernels))));
    let saved = name.as_deref().and_then(|name| cache::read(name, cache::LIFETIME));
    let cache = name.is_some().then(|| {
        let data = saved.as_deref();
        let descriptor = wgpu::PipelineCacheDescriptor { label: None, data, fallback: true };
        // SAFETY: the bytes came from `get_data`, and have passed their checksum.
        unsafe { gpu.device.create_pipeline_cache(&descriptor) }
    });

    // GL compiles under one lock, and wgpu panics if it waits long for that. Zero is one for each core.
    let threads = usize::from(gpu.adapter.inner.get_info().backend == wgpu::Backend::Gl);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    let pool = pool.map_err(|error| Error::Threads(error.to_string()))?;
    let compile = |&kernel: &&'a Kernel| (kernel, kernel.compile(&gpu.device, cache.as_ref()));
    let pipelines = pool.install(|| kernels.par_iter().map(compile).collect());
    gpu.check()?;

    let compiled = cache.and_then(|cache| cache.get_data());
    if let (Some(name), Some(compiled)) = (name, compiled)
        && saved.is_none_or(|saved| saved != compiled)
    {
        cache::write(&name, &compiled);
    }
    Ok(pipelines)
}
