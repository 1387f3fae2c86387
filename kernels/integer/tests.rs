//! The steps must leave no sum able to overflow, whatever the weights and the inputs.

use edgecap_format::{Activation, Filter, LANES, Shape, Window};

use super::{Rows, Width, conv};
use crate::kernels::{
    InstructionSet,
    planes::{Block, Extent, Patch, Planes},
};

#[test]
fn the_largest_possible_sums_come_out_right() {
    const PIXELS: usize = 4;
    let patterns: [fn(usize) -> f32; PIXELS] =
        [|_| 1.0, |_| -1.0, |k| if k % 4 < 2 { 1.0 } else { -1.0 }, |k| f32::from(k == 1)];
    for channels in [16, 4096] {
        let weights = Vec::from_iter(
            (0..LANES * channels).map(|i| patterns[i / channels % PIXELS](i % channels)),
        );
        let filter = Filter::new(Window::POINT, Activation::Identity, &weights, &[0.0; LANES]);
        let block = |i: usize| {
            Block(std::array::from_fn(|lane| patterns[i % PIXELS](i / PIXELS * LANES + lane)))
        };
        let blocks = Vec::from_iter((0..channels / LANES * PIXELS).map(block));
        let input = Planes { blocks: &blocks, shape: Shape { height: 1, width: PIXELS, channels } };
        for set in InstructionSet::available() {
            for width in
                [Width::Shorts].into_iter().chain(set.multiplies_bytes().then_some(Width::Bytes))
            {
                let (matrix, mut rows) =
                    (conv::prepare(set, width, &filter, channels).unwrap(), Rows::default());
                let mut results = [Block([0.0; LANES]); PIXELS];
                let mut output =
                    Patch::in_scratch(&mut results, PIXELS, Extent { planes: 0..1, rows: 0..1 });
                conv::gather(
                    &matrix,
                    Window::POINT,
                    input,
                    None,
                    (0..1, PIXELS),
                    &mut rows,
                    &mut Vec::new(),
                );
                conv::multiply(&matrix, &filter, &rows, None, &mut output);
                for (inputs, result) in patterns.iter().zip(results) {
                    for (weights, found) in patterns.iter().zip(result.0) {
                        let terms = (0..channels).map(|k| inputs(k) * weights(k));
                        let (expected, size): (f32, f32) =
                            (terms.clone().sum(), terms.map(f32::abs).sum());
                        assert!(
                            (found - expected).abs() <= 0.035 * size,
                            "{} {width:?}: {found}, not {expected}",
                            set.name()
                        );
                    }
                }
            }
        }
    }
}
