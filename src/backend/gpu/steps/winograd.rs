//! The steps for a 3×3 convolution in Winograd's form. See `kernels/wgsl/winograd.wgsl`.

use edgecap_format::{Activation, Filter, LANES, Shape, ValueId};

use super::{
    Binding, Coefficients, Slot, Step, Steps, TRAFFIC,
    coefficients::{BIAS_BYTES, ROW_BYTES},
    filters::{CONV, with_filter},
    tiles::{Product, Tile},
};
use crate::{
    Precision,
    backend::gpu::{
        kernel::{Kernel, wgsl},
        layout::Layout,
    },
};

const PLANES: usize = 36;
/// The side of a tile's results.
const SIDE: usize = 4;
/// With fewer channels, spreading and gathering cost more than the multiplies that they save.
const MIN_CHANNELS: usize = 32;
/// The planes take over twice the memory of their value, so that is done in bands of about this size.
const BAND_BYTES: u64 = 32 << 20;

impl<'a> Steps<'a> {
    /// The spread weights are rounded to fp16, which is not exact. Cooperative matrices multiply
    /// faster than the planes could be written and read.
    pub(super) fn suits_winograd(&self, input: ValueId, filter: &Filter) -> bool {
        (filter.window.kernel, filter.window.stride) == (3, 1)
            && self.precision == Precision::Fast
            && self.abilities.matrices.is_none()
            && self.layouts[input].shape.channels.min(filter.channels) >= MIN_CHANNELS
            && self.spread_bytes(input, filter) <= self.abilities.buffer_bytes
    }

    /// If it `is_pooled`, the value after `output` is a 2×2 max pool of it, and only that is stored.
    pub(super) fn add_winograd(
        &mut self,
        input: ValueId,
        filter: &'a Filter,
        output: ValueId,
        is_pooled: bool,
    ) {
        let (from, to) = (self.layouts[input], self.layouts[output]);
        let blocks = self.blocks(input, &[filter]);
        let (octets, tap_quads) = (to.quads() / 2, blocks.tap_quads());
        let plain = self.keep(Coefficients::Filter(blocks));
        let spread = self.keep(Coefficients::Computed(self.spread_bytes(input, filter) as usize));
        let bias = self.keep(Coefficients::Floats(vec![&filter.bias]));
        let kernel = |name| {
            let kernel = Kernel::new(name, &wgsl!("from_value", "winograd"));
            with_filter(kernel, 1, filter.activation).with_size("POOL", 1 + usize::from(is_pooled))
        };

        let mut setup = self.step(kernel("spread_filter"), input, output);
        (setup.bindings, setup.parameters.tap_quads) =
            (vec![(Slot::Output, spread), (Slot::Operand, plain)], tap_quads as u32);
        self.setup.push(setup.in_threads(octets * 4 * tap_quads, 0.0));

        let tiles = to.shape.width.div_ceil(SIDE) * to.shape.height.div_ceil(SIDE);
        let product = |tiles| Product { pixels: PLANES * tiles, octets, taps: 1, tap_quads };
        let tile_bytes = PLANES * from.pixel_bytes().max(to.pixel_bytes());
        let band_bytes = BAND_BYTES.min(self.abilities.buffer_bytes / 4) as usize;
        let even_band = tiles.div_ceil(tiles.div_ceil(band_bytes.div_ceil(tile_bytes)));
        let tile = Tile::choose(product(even_band), self.abilities).within(even_band);
        // A workgroup's pixels must lie in one plane, since they share their weights.
        let band = even_band.next_multiple_of(tile.pixels());
        let [inputs, products] = [from, to].map(|Layout { shape, .. }| {
            let planes = Shape { width: band, height: PLANES, ..shape };
            self.new_value(Layout::new(planes, self.abilities.halves))
        });

        for first_tile in (0..tiles).step_by(band) {
            let in_band = |mut step: Step, quads: usize| {
                let op = &mut step.parameters;
                (op.plane_pixels, op.first_tile) = (band as u32, first_tile as u32);
                (op.tap_quads, op.padding) = (tap_quads as u32, filter.window.padding as u32);
                op.size = [to.shape.width as u32, to.shape.height as u32];
                step.work.cost = (2 * PLANES * TRAFFIC * 4) as f64 * (band * quads) as f64;
                step.in_threads(band * quads, 0.0)
            };
            let spreading =
                in_band(self.step(kernel("spread_inputs"), input, inputs), from.quads());
            let gathering = self
                .step(kernel("gather_products"), products, output + usize::from(is_pooled))
                .bind(Slot::Operand, bias);
            let gathering = in_band(gathering, to.quads());
            let multiplying = self.plane_products(tile, product(band), spread, inputs, products);
            self.steps.extend([spreading, multiplying, gathering]);
        }
    }

    fn plane_products(
        &self,
        tile: Tile,
        product: Product,
        spread: Binding,
        input: ValueId,
        output: ValueId,
    ) -> Step {
        let kernel = self.in_registers(CONV, tile, input).with_files(&wgsl!("from_value"));
        let kernel = with_filter(kernel, 1, Activation::Identity).with_flag("HAS_RESIDUAL", false);
        let mut step = self.step(kernel, input, output);
        step.parameters.plane_pixels = (product.pixels / PLANES) as u32;
        step.parameters.tap_quads = product.tap_quads as u32;
        let step = step.bind(Slot::Operand, spread).bind(Slot::Extra, spread);
        step.in_groups(tile.groups(product), tile.group_size(), product.multiply_adds())
    }

    /// The biases come first as in any filter, but stay zero.
    fn spread_bytes(&self, input: ValueId, filter: &Filter) -> u64 {
        let rows = PLANES * self.layouts[input].shape.channels.next_multiple_of(8);
        (filter.bias.len() / LANES) as u64 * (BIAS_BYTES + rows * ROW_BYTES) as u64
    }
}
