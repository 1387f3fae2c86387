//! Which part of the stored pixels is looked at, and which way up.

use crate::Error;

/// A clockwise turn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Rotation {
    #[default]
    None,
    Quarter,
    Half,
    ThreeQuarters,
}

impl Rotation {
    /// From any multiple of 90. A negative one turns anticlockwise.
    pub fn from_degrees(degrees: i32) -> Option<Self> {
        let all = [Self::None, Self::Quarter, Self::Half, Self::ThreeQuarters];
        (degrees % 90 == 0).then(|| all[degrees.rem_euclid(360) as usize / 90])
    }
}

/// A part of an upright picture, in pixels from its top left corner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Region {
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

/// All but `is_transposed` are by the stored axes: across, then down.
#[derive(Clone, Copy, Debug)]
pub(crate) struct View {
    pub start: [u32; 2],
    pub size: [u32; 2],
    pub is_reversed: [bool; 2],
    pub is_transposed: bool,
}

impl View {
    pub fn whole(size: [u32; 2]) -> Self {
        Self { start: [0; 2], size, is_reversed: [false; 2], is_transposed: false }
    }

    /// From the stored axes to the upright ones, or back.
    pub fn swap<T>(&self, [a, b]: [T; 2]) -> [T; 2] {
        if self.is_transposed { [b, a] } else { [a, b] }
    }

    pub fn rotate(&mut self, rotation: Rotation) {
        for _ in 0..rotation as u8 {
            self.is_reversed[self.swap([0, 1])[1]] ^= true;
            self.is_transposed ^= true;
        }
    }

    pub fn crop(&mut self, region: Region) -> Result<(), Error> {
        let Region { x, y, width: across, height: down } = region;
        let [width, height] = self.swap(self.size);
        if x >= width || y >= height || across == 0 || down == 0 {
            return Err(Error::EmptyRegion { region, width, height });
        }
        for (axis, (start, length)) in self.swap([(x, across), (y, down)]).into_iter().enumerate() {
            let length = length.min(self.size[axis] - start);
            let after = self.size[axis] - start - length;
            self.start[axis] += if self.is_reversed[axis] { after } else { start };
            self.size[axis] = length;
        }
        Ok(())
    }

    /// Turns pixels that lie as they are stored, in rows of `width`.
    pub fn make_upright(&self, stored: &[[u8; 3]], width: usize, upright: &mut [[u8; 3]]) {
        let size = [width, stored.len() / width];
        for (y, row) in upright.chunks_exact_mut(self.swap(size)[0]).enumerate() {
            for (x, pixel) in row.iter_mut().enumerate() {
                let at = self.swap([x, y]);
                let stored_at =
                    |i: usize| if self.is_reversed[i] { size[i] - 1 - at[i] } else { at[i] };
                *pixel = stored[stored_at(1) * width + stored_at(0)];
            }
        }
    }
}
