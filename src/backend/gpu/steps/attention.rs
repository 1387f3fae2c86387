//! The steps for attention.

use edgecap_format::{Operator, Shape, ValueId, Window};

use super::{Binding, GROUP_SIZE, Slot, Steps, tiles::MAX_GROUP_WORK};
use crate::{
    Error,
    backend::gpu::{
        kernel::{Kernel, wgsl},
        layout::Layout,
    },
};

/// A thread keeps a head in registers. Published vision models have 32 to 128.
const MAX_HEAD_CHANNELS: usize = 256;
/// As many as the scores of a tile of queries fit in workgroup memory for.
const MAX_MATRIX_KEYS: usize = 256;
/// In a workgroup. With more, a query's softmax would not lie within one.
const SUBGROUPS: usize = 8;

impl<'a> Steps<'a> {
    /// If the operators start with three projections that only attention reads, adds those as one
    /// convolution, and the attention. Returns how many operators that is.
    pub(super) fn add_self_attention(
        &mut self,
        operators: &'a [Operator],
        first: ValueId,
    ) -> Result<Option<usize>, Error> {
        let [a, b, c, Operator::Attention { queries, keys, values, heads }, ..] = operators else {
            return Ok(None);
        };
        let projection = |operator: &'a Operator| match operator {
            Operator::Conv { input, filter, residual: None } if filter.window == Window::POINT => {
                Some(((*input, filter.activation), filter))
            }
            _ => None,
        };
        let [Some(a), Some(b), Some(c)] = [a, b, c].map(projection) else { return Ok(None) };
        let projected = [first, first + 1, first + 2];
        if [*queries, *keys, *values] != projected
            || [b.0, c.0] != [a.0; 2]
            || projected.iter().any(|&value| self.readers[value] > 1)
        {
            return Ok(None);
        }

        let (one, (input, _)) = (self.layouts[first], a.0);
        let shape = Shape { channels: 3 * one.shape.channels, ..one.shape };
        let all = self.new_value(Layout { shape, ..one });
        self.add_conv(input, &[a.1, b.1, c.1], None, all);
        self.add_attention([all; 3], [one.quads(), 2 * one.quads()], *heads, first + 3)?;
        Ok(Some(4))
    }

    /// `offsets` are the quads at which the keys and the values start in their pixels.
    pub(super) fn add_attention(
        &mut self,
        [queries, keys, values]: [ValueId; 3],
        offsets: [usize; 2],
        heads: usize,
        output: ValueId,
    ) -> Result<(), Error> {
        let (shape, key_count) = (self.layouts[output].shape, self.layouts[keys].shape.pixels());
        let (query_count, head_channels) = (shape.pixels(), shape.channels / heads);
        if head_channels > MAX_HEAD_CHANNELS {
            let why =
                format!("on a GPU, a head of attention has {MAX_HEAD_CHANNELS} channels at most");
            return Err(edgecap_format::Error::Invalid(why).into());
        }
        let matrices = self.abilities.matrices.filter(|kind| {
            query_count >= kind.side && (kind.side..=MAX_MATRIX_KEYS).contains(&key_count)
        });
        let (kernel, queries_each, size) = if let Some(kind) = matrices {
            let kernel = Kernel::new("matrix_attention", &wgsl!("matrix_attention"))
                .with_matrices(kind)
                .with_size("KEY_TILES", key_count.div_ceil(kind.side));
            (kernel, kind.side, SUBGROUPS * kind.subgroup_size)
        } else {
            let to_fill = self.abilities.threads.div_ceil(query_count * heads);
            let to_be_brief = (2 * key_count * head_channels).div_ceil(MAX_GROUP_WORK / GROUP_SIZE);
            let slices = to_fill.max(to_be_brief).min(key_count);
            let each = (GROUP_SIZE / slices.next_power_of_two()).max(1);
            let kernel = Kernel::new("attention", &wgsl!("fold", "attention"));
            (kernel.with_size("QUERIES", each), each, GROUP_SIZE)
        };
        let kernel = kernel.with_files(&wgsl!("heads")).with_size("HEAD_QUADS", head_channels / 4);
        let mut step = self.step(kernel, keys, output);
        [step.parameters.key_quad, step.parameters.value_quad] = offsets.map(|quad| quad as u32);
        step.parameters.query_quads = self.layouts[queries].quads() as u32;
        let step = step
            .bind(Slot::Operand, Binding::Value(values))
            .bind(Slot::Extra, Binding::Value(queries));
        let multiply_adds = 2.0 * (query_count * key_count) as f64 * shape.channels as f64;
        let groups = query_count.div_ceil(queries_each) * heads;
        self.steps.push(step.in_groups(groups, size, multiply_adds));
        Ok(())
    }
}
