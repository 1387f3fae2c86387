//! Max pooling.

use fearless_simd::prelude::*;

use super::{
    InstructionSet, dispatch,
    planes::{Patch, Planes},
    vector::{load, splat},
};

/// Each channel's maximum over windows of `size` by `size`, which are cut short at the far edges.
pub fn max_pool(
    set: InstructionSet,
    [size, stride]: [usize; 2],
    input: Planes,
    output: &mut Patch,
) {
    let width = output.width();
    dispatch!(set.0, simd => for plane in output.planes() {
        for (y, results) in output.rows().zip(output.plane_mut(plane).chunks_exact_mut(width)) {
            let band = input.rows(plane, &(y * stride..input.shape.height.min(y * stride + size)));
            for (x, result) in results.iter_mut().enumerate() {
                let mut maximum = splat(simd, f32::MIN);
                for row in band.chunks_exact(input.shape.width) {
                    for pixel in row[x * stride..].iter().take(size) {
                        maximum = maximum.max(load(simd, &pixel.0));
                    }
                }
                maximum.store_array(&mut result.0);
            }
        }
    });
}
