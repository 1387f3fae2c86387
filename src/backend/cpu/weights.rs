//! How each convolution is computed, and its weights in the form that this takes.

use std::sync::{Mutex, OnceLock};

use edgecap_format::{Filter, LANES, Network, Operator, Shape};

use crate::{
    Error, Precision,
    kernels::{
        InstructionSet,
        integer::{Matrix, Width, conv, winograd},
    },
};

/// The arithmetic of an operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// In f32, with fp16 weights straight from the pack.
    Floats,
    Integers(Width),
    Winograd,
}

/// A network as one processor runs it. Any number of executors can share one.
pub struct CpuNetwork {
    pub(super) network: Network,
    pub(super) shapes: Vec<Shape>,
    pub(super) set: InstructionSet,
    /// By operator.
    pub(super) methods: Vec<Method>,
    matrices: Vec<Slot>,
}

#[derive(Default)]
struct Slot {
    matrix: OnceLock<Matrix>,
    turn: Mutex<()>,
}

impl CpuNetwork {
    /// Checks the network. Its weights are rounded when the first executor starts.
    pub fn new(
        network: &Network,
        set: InstructionSet,
        precision: Precision,
    ) -> Result<Self, Error> {
        let shapes = network.shapes()?;
        let method = |(operator, &output)| match operator {
            &Operator::Conv { input: input @ 1.., ref filter, residual }
                if precision == Precision::Fast =>
            {
                fastest(set, filter, shapes[input], output, residual.is_some())
            }
            _ => Method::Floats,
        };
        let methods = Vec::from_iter(network.operators.iter().zip(&shapes[1..]).map(method));
        let matrices = methods.iter().map(|_| Slot::default()).collect();
        Ok(Self { network: network.clone(), shapes, set, methods, matrices })
    }

    /// Rounds an operator's weights, if it needs that and they are not rounded yet.
    pub(super) fn prepare(&self, operator: usize) -> Result<(), Error> {
        let Operator::Conv { input, ref filter, .. } = self.network.operators[operator] else {
            return Ok(());
        };
        let (slot, channels) = (&self.matrices[operator], self.shapes[input].channels);
        // Executors that start together wait for each other, and do not each make a copy.
        let _turn = slot.turn.lock();
        let matrix = match self.methods[operator] {
            _ if slot.matrix.get().is_some() => return Ok(()),
            Method::Floats => return Ok(()),
            Method::Integers(width) => conv::prepare(self.set, width, filter, channels)?,
            Method::Winograd => winograd::prepare(self.set, filter, channels)?,
        };
        slot.matrix.get_or_init(|| matrix);
        filter.weights.page_out();
        Ok(())
    }

    /// An operator's rounded weights, unless it computes in floats.
    pub(super) fn matrix(&self, operator: usize) -> Option<&Matrix> {
        self.matrices[operator].matrix.get()
    }
}

/// Rounding an input must be repaid by the products that use it, and rounding a weight likewise.
fn fastest(
    set: InstructionSet,
    filter: &Filter,
    input: Shape,
    output: Shape,
    has_residual: bool,
) -> Method {
    const MIN_PIXELS: usize = 10;
    const MIN_CHANNELS: usize = 32;
    // A longer sum of bytes could overflow.
    const MAX_DEPTH: usize = 1 << 17;
    let depth = filter.window.kernel.pow(2) * input.blocks() * LANES;
    if output.pixels() < MIN_PIXELS
        || input.channels.min(output.channels) < MIN_CHANNELS
        || depth > MAX_DEPTH
    {
        Method::Floats
    } else if filter.window == winograd::WINDOW && !has_residual {
        Method::Winograd
    } else if set.multiplies_bytes() {
        Method::Integers(Width::Bytes)
    } else if set.multiplies_shorts_faster() {
        Method::Integers(Width::Shorts)
    } else {
        Method::Floats
    }
}
