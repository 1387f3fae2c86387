//! The numbers that go up once: which of the pack's bytes, and in what order.

use bytemuck::cast_slice;
use edgecap_format::{Filter, LANES};
use half::f16;

/// The bytes of one input's weights, for a block of output channels.
pub const ROW_BYTES: usize = LANES * size_of::<f16>();
/// Of a block's biases.
pub const BIAS_BYTES: usize = LANES * size_of::<f32>();

/// The contents of a buffer. An operator's tensors share one, as small GPUs allow a kernel only four.
pub enum Coefficients<'a> {
    /// These, end to end.
    Floats(Vec<&'a [f32]>),
    /// As `kernels/wgsl/filter.wgsl` reads them.
    Filter(Blocks<'a>),
    /// So many bytes, which a step of the setup fills in.
    Computed(usize),
}

/// Some blocks of output channels, from one filter or from several that read the same input.
#[derive(Clone)]
pub struct Blocks<'a> {
    /// Each is a filter, and an index among its blocks.
    pub blocks: Vec<(&'a Filter, usize)>,
    /// The rows that the pack has for each tap, and the rows of zeros that go after them.
    pub tap_rows: usize,
    pub zero_rows: usize,
}

impl<'a> Blocks<'a> {
    /// Each tap's rows are made up to whole octets.
    pub fn padded(filters: &[&'a Filter], tap_rows: usize) -> Self {
        Self { zero_rows: tap_rows.next_multiple_of(8) - tap_rows, ..Self::new(filters, tap_rows) }
    }

    pub fn new(filters: &[&'a Filter], tap_rows: usize) -> Self {
        let of = |&filter: &&'a Filter| (0..filter.bias.len() / LANES).map(move |i| (filter, i));
        Self { blocks: filters.iter().flat_map(of).collect(), tap_rows, zero_rows: 0 }
    }

    pub fn tap_quads(&self) -> usize {
        (self.tap_rows + self.zero_rows) / 4
    }

    /// Parts of at most `bytes`, as VGG's fc6 must have on a small GPU, each with its first block.
    pub fn split(&self, bytes: u64) -> Vec<(usize, Self)> {
        let each = (bytes / self.block_bytes() as u64).clamp(1, self.blocks.len() as u64) as usize;
        let part =
            |(index, blocks): (_, &[_])| (index * each, Self { blocks: blocks.into(), ..*self });
        self.blocks.chunks(each).enumerate().map(part).collect()
    }

    fn block_bytes(&self) -> usize {
        let taps = weights(self.blocks[0]).len() / ROW_BYTES / self.tap_rows;
        BIAS_BYTES + taps * (self.tap_rows + self.zero_rows) * ROW_BYTES
    }

    fn pieces(&self) -> impl Iterator<Item = &[u8]> {
        let biases = self.blocks.iter().map(|(filter, i)| &filter.bias[i * LANES..][..LANES]);
        let taps = self.blocks.iter().flat_map(|&b| weights(b).chunks(self.tap_rows * ROW_BYTES));
        let zeros = &[0; 8 * ROW_BYTES][..self.zero_rows * ROW_BYTES];
        biases.map(cast_slice).chain(taps.flat_map(move |tap| [tap, zeros]))
    }
}

fn weights((filter, block): (&Filter, usize)) -> &[u8] {
    let length = filter.weights.len() / (filter.bias.len() / LANES);
    cast_slice(&filter.weights[block * length..][..length])
}

impl Coefficients<'_> {
    pub fn bytes(&self) -> usize {
        match self {
            Self::Floats(tensors) => tensors.iter().copied().map(size_of_val).sum(),
            Self::Filter(filter) => filter.blocks.len() * filter.block_bytes(),
            Self::Computed(bytes) => *bytes,
        }
    }

    /// Gives `upload` the bytes, if the pack has them, and lets the system take back their memory.
    pub fn send(&self, upload: impl FnOnce(&mut dyn Iterator<Item = &[u8]>)) {
        match self {
            Self::Floats(tensors) => upload(&mut tensors.iter().copied().map(cast_slice)),
            Self::Filter(filter) => {
                upload(&mut filter.pieces());
                let filters = filter.blocks.chunk_by(|a, b| std::ptr::eq(a.0, b.0));
                filters.for_each(|blocks| blocks[0].0.weights.page_out());
            }
            Self::Computed(_) => {}
        }
    }
}
