//! The steps for convolutions.

use edgecap_format::{Activation, Filter, LANES, ValueId};

use super::{
    Binding, Coefficients, Slot, Step, Steps,
    coefficients::Blocks,
    tiles::{MatrixTile, Product, Tile},
};
use crate::{
    backend::gpu::{
        kernel::{Kernel, wgsl},
        layout::{BLOCK_QUADS, Number},
    },
    kernels::elementwise::scale_and_shift,
};

impl<'a> Steps<'a> {
    /// The output holds the channels of all `filters`, which differ only in their numbers.
    pub(super) fn add_conv(
        &mut self,
        input: ValueId,
        filters: &[&'a Filter],
        residual: Option<ValueId>,
        output: ValueId,
    ) {
        for (first, part) in self.blocks(input, filters).split(self.abilities.buffer_bytes) {
            let product = self.product(input, &part, output);
            let has_halves = [input, output].map(|id| self.layouts[id].number) == [Number::Half; 2];
            let matrices = self.abilities.matrices.filter(|_| has_halves);
            let matrices =
                matrices.map(|kind| MatrixTile::choose(product, kind, self.abilities.threads));
            let (kernel, groups, size) = match matrices {
                Some(tile) => (tile.kernel(), tile.groups(product), tile.group_size()),
                None => {
                    let tile = Tile::choose(product, self.abilities);
                    (self.in_registers(CONV, tile, input), tile.groups(product), tile.group_size())
                }
            };
            let kernel = kernel.with_flag("HAS_RESIDUAL", residual.is_some());
            let step = self.filter_step(kernel, input, first, part, output);
            let unread = Binding::Coefficients(self.coefficients.len() - 1);
            let step = step.bind(Slot::Extra, residual.map_or(unread, Binding::Value));
            self.steps.push(step.in_groups(groups, size, product.multiply_adds()));
        }
    }

    /// Adds fc8 and the noisy-OR as one step, and returns whether it could.
    pub(super) fn add_words(
        &mut self,
        input: ValueId,
        filter: &'a Filter,
        regions: ValueId,
        words: ValueId,
    ) -> bool {
        let parts = self.blocks(input, &[filter]).split(self.abilities.buffer_bytes);
        let product = self.product(input, &parts[0].1, regions);
        let Some(tile) = Tile::over_all_pixels(product) else {
            return false;
        };
        for (first, part) in parts {
            let product = self.product(input, &part, regions);
            let kernel = self.in_registers(("words", wgsl!("noisy_or", "words")), tile, input);
            let mut step = self.filter_step(kernel, input, first, part, regions);
            step.writes.push(words);
            let step = step.bind(Slot::Extra, Binding::Value(words));
            let groups = tile.groups(product);
            self.steps.push(step.in_groups(groups, tile.group_size(), product.multiply_adds()));
        }
        true
    }

    pub(super) fn add_depthwise(&mut self, input: ValueId, filter: &'a Filter, output: ValueId) {
        let (shape, taps) = (self.layouts[output].shape, filter.window.kernel.pow(2));
        for (first, part) in Blocks::new(&[filter], taps).split(self.abilities.buffer_bytes) {
            let threads = |run| shape.width.div_ceil(run) * shape.height * 2 * part.blocks.len();
            // Half of a thread's registers are for a row of weights.
            let suits = |&run: &usize| {
                32 * run <= self.abilities.registers && threads(run) >= self.abilities.threads
            };
            let run = [4, 2].into_iter().find(suits).unwrap_or(1);
            let kernel = Kernel::new("depthwise", &wgsl!("depthwise"))
                .with_size("RUN", run)
                .with_size("STRIDE", filter.window.stride);
            let threads = threads(run);
            let step = self.filter_step(kernel, input, first, part, output);
            self.steps.push(step.in_threads(threads, threads as f64 * (run * 8 * taps) as f64));
        }
    }

    pub(super) fn blocks(&self, input: ValueId, filters: &[&'a Filter]) -> Blocks<'a> {
        // A whole window of the picture is one tap.
        let taps = if input == 0 { filters[0].window.kernel.pow(2) } else { 1 };
        Blocks::padded(filters, taps * self.layouts[input].shape.channels)
    }

    fn product(&self, input: ValueId, part: &Blocks, output: ValueId) -> Product {
        Product {
            pixels: self.layouts[output].shape.pixels(),
            octets: part.blocks.len() * LANES / 8,
            taps: if input == 0 { 1 } else { part.blocks[0].0.window.kernel.pow(2) },
            tap_quads: part.tap_quads(),
        }
    }

    /// A kernel of `product.wgsl`. It multiplies in the type that its input is stored in.
    pub(super) fn in_registers(
        &self,
        (entry_point, files): (&'static str, [&'static str; 2]),
        tile: Tile,
        input: ValueId,
    ) -> Kernel {
        let number = self.layouts[input].number;
        tile.shape(Kernel::new(entry_point, &files).with_files(&wgsl!("fold", "product")))
            .with_type("Product", number)
            .with_flag("MULTIPLIES_HALVES", number == Number::Half)
    }

    /// A step that computes a `part` of the output's blocks, from the `first` on.
    fn filter_step(
        &mut self,
        kernel: Kernel,
        input: ValueId,
        first: usize,
        part: Blocks<'a>,
        output: ValueId,
    ) -> Step {
        let Filter { window, activation, .. } = *part.blocks[0].0;
        let source = if input == 0 { wgsl!("from_picture") } else { wgsl!("from_value") };
        let kernel = with_filter(kernel.with_files(&source), window.kernel, activation);
        let mut step = self.step(kernel, input, output);
        let op = &mut step.parameters;
        for channel in 0..3 {
            (op.scale[channel], op.shift[channel]) = scale_and_shift(&self.network.input, channel);
        }
        (op.stride, op.padding) = (window.stride as u32, window.padding as u32);
        op.tap_quads = part.tap_quads() as u32;
        op.first_quad = (first * BLOCK_QUADS) as u32;
        op.filter_quads = (part.blocks.len() * BLOCK_QUADS) as u32;
        step.bind(Slot::Operand, self.keep(Coefficients::Filter(part)))
    }
}

/// The entry point and the files of the convolution that any GPU runs.
pub const CONV: (&str, [&str; 2]) = ("conv", wgsl!("residual", "conv"));

pub fn with_filter(kernel: Kernel, side: usize, activation: Activation) -> Kernel {
    let activation = match activation {
        Activation::Identity => 0,
        Activation::Relu => 1,
        Activation::HardSigmoid => 2,
        Activation::HardSwish => 3,
        Activation::Gelu => 4,
    };
    kernel
        .with_files(&wgsl!("filter"))
        .with_size("KERNEL", side)
        .with_size("ACTIVATION", activation)
}
