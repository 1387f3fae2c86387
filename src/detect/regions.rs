//! Where in the picture a word was seen.

use edgecap_format::{Shape, WordId};

/// A part of the upright picture, in fractions of its size, from its top left corner.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Rectangle {
    pub x: f32,
    pub y: f32,
    pub width: f32,
    pub height: f32,
}

/// One word's response in each of the detector's overlapping regions.
#[derive(Clone, Debug)]
pub struct Heatmap {
    /// Columns and rows.
    grid: [usize; 2],
    /// As fractions of the network's input, which may be larger than the picture.
    region_size: [f32; 2],
    picture_size: [f32; 2],
    /// Each region's term in the noisy-OR's exponent, as a share of the largest.
    strengths: Vec<f32>,
}

impl Heatmap {
    pub(crate) fn new(
        logits: &[f32],
        shape: Shape,
        region_size: [f32; 2],
        picture_size: [f32; 2],
        word: WordId,
    ) -> Self {
        let softplus = |&x: &f32| x.max(0.0) + (-x.abs()).exp().ln_1p();
        let mut strengths: Vec<f32> =
            logits.iter().skip(word.into()).step_by(shape.channels).map(softplus).collect();
        strengths.iter_mut().for_each(|strength| *strength = strength.max(f32::MIN_POSITIVE));
        let peak = strengths.iter().copied().fold(0.0, f32::max);
        strengths.iter_mut().for_each(|strength| *strength /= peak);
        Self { grid: [shape.width, shape.height], region_size, picture_size, strengths }
    }

    /// The share of the word's evidence, from 0 to 1, that comes from regions over a point. It
    /// peaks where those that respond overlap. `x` and `y` are fractions of the picture's size.
    pub fn at(&self, x: f32, y: f32) -> f32 {
        let evidence = |(region, strength): (usize, &f32)| {
            let [across, down] = [(0, x), (1, y)].map(|(axis, position)| {
                let (start, half) = (
                    self.cell(region)[axis] as f32 * self.step(axis),
                    self.region_size[axis] / 2.0,
                );
                let position = position * self.picture_size[axis];
                // A region fades over its outer quarters, so that the map has no steps.
                (2.0 - 2.0 * ((position - start - half) / half).abs()).clamp(0.0, 1.0)
            });
            strength * across * down
        };
        self.strengths.iter().enumerate().map(evidence).sum::<f32>()
            / self.strengths.iter().sum::<f32>()
    }

    /// The box around the regions that respond at least half as strongly as the strongest.
    pub fn bounds(&self) -> Rectangle {
        let strong = (0..self.strengths.len()).filter(|&region| self.strengths[region] >= 0.5);
        let [(x, width), (y, height)] = [0, 1].map(|axis| {
            let cells = strong.clone().map(|region| self.cell(region)[axis]);
            let (first, last) = (cells.clone().min().unwrap_or(0), cells.max().unwrap_or(0));
            let step = self.step(axis);
            let [start, end] = [first as f32 * step, last as f32 * step + self.region_size[axis]]
                .map(|position| (position / self.picture_size[axis]).min(1.0));
            (start, end - start)
        });
        Rectangle { x, y, width, height }
    }

    /// A region's column and row.
    fn cell(&self, region: usize) -> [usize; 2] {
        [region % self.grid[0], region / self.grid[0]]
    }

    /// The distance between neighbouring regions.
    fn step(&self, axis: usize) -> f32 {
        (1.0 - self.region_size[axis]) / (self.grid[axis] - 1).max(1) as f32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_box_and_the_heat_follow_the_strong_regions() {
        // Three columns by two rows, for two words. The second is strong at the bottom right.
        let second = [-9.0, -9.0, -9.0, -9.0, 2.0, 2.0];
        let logits: Vec<f32> = second.iter().flat_map(|&logit| [0.0, logit]).collect();
        let shape = Shape { height: 2, width: 3, channels: 2 };
        let heatmap = Heatmap::new(&logits, shape, [0.5, 0.75], [1.0; 2], 1);
        assert_eq!(heatmap.bounds(), Rectangle { x: 0.25, y: 0.25, width: 0.75, height: 0.75 });
        for ((x, y), share) in [((0.625, 0.7), 1.0), ((0.5, 0.7), 0.5), ((0.2, 0.3), 0.0)] {
            assert!((heatmap.at(x, y) - share).abs() < 0.001, "at {x}, {y}");
        }

        let in_a_corner = Heatmap::new(&logits, shape, [0.5, 0.75], [1.0, 0.5], 1);
        assert_eq!(in_a_corner.bounds(), Rectangle { x: 0.25, y: 0.5, width: 0.75, height: 0.5 });
        assert_eq!(in_a_corner.at(0.625, 0.8), heatmap.at(0.625, 0.4));
    }
}
