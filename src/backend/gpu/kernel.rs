//! A WGSL kernel: its files, and the constants that it is compiled with.

use super::{Matrices, layout::Number};

/// The text of these files of `kernels/wgsl`.
macro_rules! wgsl {
    ($($file:literal),+) => {
        [$(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/wgsl/", $file, ".wgsl"))),+]
    };
}
pub(super) use wgsl;

/// Only what shapes a kernel's loops is a constant, so that many layers share one.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Kernel {
    pub entry_point: &'static str,
    files: Vec<&'static str>,
    declarations: String,
}

impl Kernel {
    pub fn new(entry_point: &'static str, files: &[&'static str]) -> Self {
        Self { entry_point, files: [&wgsl!("common"), files].concat(), declarations: String::new() }
    }

    pub fn with_files(mut self, files: &[&'static str]) -> Self {
        self.files.extend(files);
        self
    }

    pub fn with_size(self, name: &str, size: usize) -> Self {
        self.declare(&format!("const {name} = {size}u;"))
    }

    pub fn with_flag(self, name: &str, flag: bool) -> Self {
        self.declare(&format!("const {name} = {flag};"))
    }

    pub fn with_type(self, name: &str, number: Number) -> Self {
        self.declare(&format!("alias {name} = {};", number.name()))
    }

    pub fn with_matrices(self, Matrices { side, subgroup_size }: Matrices) -> Self {
        let matrix = format!("coop_mat{side}x{side}");
        self.with_files(&wgsl!("matrices"))
            .with_size("SIDE", side)
            .with_size("SUBGROUP_SIZE", subgroup_size)
            .declare(&format!("alias Left = {matrix}<f16, A>;"))
            .declare(&format!("alias Right = {matrix}<f16, B>;"))
            .declare(&format!("alias Sum = {matrix}<f32, C>;"))
    }

    fn declare(mut self, line: &str) -> Self {
        self.declarations.extend([line, "\n"]);
        self
    }

    pub fn source(&self) -> String {
        let lines = self.files.iter().copied().chain([&*self.declarations]).flat_map(str::lines);
        // WGSL wants its directives first, and takes all else in any order.
        let (directives, rest): (Vec<_>, _) = lines.partition(|line| line.starts_with("enable "));
        [directives, rest].concat().join("\n")
    }

    pub fn compile(
        &self,
        device: &wgpu::Device,
        cache: Option<&wgpu::PipelineCache>,
    ) -> wgpu::ComputePipeline {
        let (label, source) = (Some(self.entry_point), self.source().into());
        let descriptor =
            wgpu::ShaderModuleDescriptor { label, source: wgpu::ShaderSource::Wgsl(source) };
        let checks = wgpu::ShaderRuntimeChecks {
            force_loop_bounding: false,
            int_div_checks: false,
            ..wgpu::ShaderRuntimeChecks::checked()
        };
        // SAFETY: every loop counts up to one of a valid network's sizes, and none of those is zero.
        let module = unsafe { device.create_shader_module_trusted(descriptor, checks) };
        device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: None,
            module: &module,
            entry_point: label,
            compilation_options: wgpu::PipelineCompilationOptions {
                // No kernel reads workgroup memory before it has written it.
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache,
        })
    }
}
