//! Bringing a photo of any shape to the size of a network's input.

use edgecap_format::{Fit, Input};

use super::{Photo, scaler::Scaler};

/// Fits photos to a network's input.
pub struct Fitter {
    input: Input,
    scaler: Scaler,
    /// The photo alone, and its width and height.
    scaled: Vec<u8>,
    size: [usize; 2],
    /// Empty while the photo fills the input.
    canvas: Vec<u8>,
}

impl Fitter {
    pub fn new(input: &Input) -> Self {
        let (scaler, scaled, canvas) = Default::default();
        Self { input: *input, scaler, scaled, size: [0; 2], canvas }
    }

    /// The network's input for a photo.
    pub fn fit(&mut self, photo: &Photo) -> &[u8] {
        let whole = [self.input.width, self.input.height];
        self.size = match self.input.fit {
            Fit::Stretch => whole,
            Fit::Corner => {
                let sides = [photo.width(), photo.height()].map(f64::from);
                let factor = (whole[0] as f64 / sides[0]).min(whole[1] as f64 / sides[1]);
                sides.map(|side| (side * factor).round_ties_even().max(1.0) as usize)
            }
        };
        let [width, height] = self.size;
        self.scaler.scale(photo, [width as u32, height as u32], &mut self.scaled);
        if self.size == whole {
            return &self.scaled;
        }

        self.canvas.resize(whole[0] * whole[1] * 3, 0);
        self.canvas
            .as_chunks_mut()
            .0
            .fill(self.input.mean.map(|mean| (mean * 255.0).round() as u8));
        for (row, pixels) in self.canvas.chunks_mut(whole[0] * 3).zip(self.scaled.chunks(width * 3))
        {
            row[..pixels.len()].copy_from_slice(pixels);
        }
        &self.canvas
    }

    /// The last photo as it was scaled, with no canvas.
    pub fn photo(&self) -> &[u8] {
        &self.scaled
    }

    /// The last photo's width and height, as fractions of the input's.
    pub fn extent(&self) -> [f32; 2] {
        let [width, height] = self.size.map(|side| side as f32);
        [width / self.input.width as f32, height / self.input.height as f32]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_photo_that_keeps_its_proportions_sits_top_left_on_the_mean_colour() {
        let (mean, deviation) = ([0.0, 0.2, 1.0], [1.0; 3]);
        let input = Input { width: 4, height: 4, fit: Fit::Corner, mean, deviation };
        let mut fitter = Fitter::new(&input);
        for (sides, [across, down]) in [((80, 40), [4, 2]), ((30, 40), [3, 4]), ((900, 1), [4, 1])]
        {
            let photo =
                Photo::from_rgb(sides.0, sides.1, vec![7; (sides.0 * sides.1 * 3) as usize]);
            let pixel = |i| if i % 4 < across && i / 4 < down { [7; 3] } else { [0, 51, 255] };
            assert_eq!(fitter.fit(&photo.unwrap()), Vec::from_iter((0..16).flat_map(pixel)));
            assert_eq!(fitter.extent(), [across as f32 / 4.0, down as f32 / 4.0]);
        }
    }
}
