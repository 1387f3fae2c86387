//! [`Device::Auto`]: the device that will finish first, with the CPU to fall back on.

mod survey;
mod trial;

pub use self::{
    survey::Survey,
    trial::{Speed, Trial},
};
use super::{Adapter, Device, Executor, Results, on_cpu};
use crate::{Canceller, Error, Model, Options};

pub fn executor(model: &Model, options: &Options) -> Result<Box<dyn Executor>, Error> {
    let is_worth_asking = options.workload.photos >= Survey::fewest_photos(model)?;
    let survey = is_worth_asking.then(|| Survey::remembered(model, options.precision));
    let Some(chosen) = survey.as_ref().and_then(|survey| survey.best_gpu(options)) else {
        return on_cpu(model, options);
    };
    match model
        .open_gpus()
        .share(&model.pack().network, chosen.device, options.precision, || find(chosen))
    {
        Ok(gpu) => Ok(Box::new(Guarded::new(Box::new(gpu), model, options))),
        Err(error) => {
            log::warn!("using the CPU, since {error}");
            Survey::forget(model, options.precision);
            on_cpu(model, options)
        }
    }
}

/// Where a GPU has gone, its index may now be that of a software renderer.
fn find(trial: &Trial) -> Result<Adapter, Error> {
    let adapter = Adapter::find(trial.device)?;
    if adapter.info().name == trial.name {
        return Ok(adapter);
    }
    Err(Error::NoDevice { device: trial.device, why: format!("it is no longer {}", trial.name) })
}

/// A GPU's executor until that fails, and the CPU's from then on.
struct Guarded {
    executor: Box<dyn Executor>,
    model: Model,
    options: Options,
}

impl Guarded {
    fn new(executor: Box<dyn Executor>, model: &Model, options: &Options) -> Self {
        Self { executor, model: model.clone(), options: *options }
    }
}

impl Executor for Guarded {
    fn run(
        &mut self,
        rgb: &[u8],
        results: &mut Results,
        canceller: &Canceller,
    ) -> Result<(), Error> {
        match self.executor.run(rgb, results, canceller) {
            Err(error @ (Error::Gpu { .. } | Error::NoDevice { .. })) => {
                log::warn!("carrying on with the CPU, since {error}");
                self.executor = on_cpu(&self.model, &self.options)?;
                self.executor.run(rgb, results, canceller)
            }
            outcome => outcome,
        }
    }

    fn device(&self) -> Device {
        self.executor.device()
    }
}

#[cfg(all(test, feature = "tiny"))]
mod tests {
    use std::assert_matches;

    use super::*;
    use crate::backend::{Api, GpuExecutor};

    pub fn any_adapter() -> Option<Adapter> {
        let adapter = Api::ALL.into_iter().flat_map(Adapter::all).next();
        assert!(
            adapter.is_some() || std::env::var_os("EDGECAP_NO_SKIPS").is_none(),
            "there is no GPU"
        );
        adapter
    }

    #[test]
    fn a_lost_device_is_an_error_by_name_and_the_cpu_under_auto() {
        let Some(adapter) = any_adapter() else { return };
        let (model, options) = (Model::tiny().unwrap(), Options::default());
        let input = model.pack().network.input;
        let rgb = Vec::from_iter((0..input.width * input.height * 3).map(|index| index as u8));
        let words = |executor: &mut dyn Executor| {
            let mut results = Results::default();
            executor.run(&rgb, &mut results, &Canceller::default()).map(|()| results.words)
        };

        let mut gpu = GpuExecutor::new(&model.pack().network, &adapter, options.precision).unwrap();
        words(&mut gpu).unwrap();
        gpu.gpu.device.destroy();
        assert_matches!(words(&mut gpu), Err(Error::Gpu { .. }));

        let mut guarded = Guarded::new(Box::new(gpu), &model, &options);
        let expected = words(on_cpu(&model, &options).unwrap().as_mut()).unwrap();
        assert_eq!((words(&mut guarded).unwrap(), guarded.device()), (expected, Device::Cpu));
    }
}
