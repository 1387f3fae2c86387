//! ICC colour profiles. As in viewers, one that cannot be used is passed over.

use std::sync::Arc;

use moxcms::{ColorProfile, DataColorSpace, Layout};

use super::{ensure_memory, undecodable};
use crate::{
    ColourMatrix, ColourRange, Error,
    photo::{Recolour, Yuv},
};

pub struct Profile(ColorProfile);

impl Profile {
    pub fn read(icc: &[u8]) -> Option<Self> {
        ColorProfile::new_from_slice(icc).ok().map(Self)
    }

    /// From their number in ITU-T H.273, for the wide gamuts that cameras use.
    pub fn of_primaries(number: i32) -> Option<Self> {
        match number {
            9 => Some(Self(ColorProfile::new_bt2020())),
            12 => Some(Self(ColorProfile::new_display_p3())),
            _ => None,
        }
    }

    pub fn is_of_inks(&self) -> bool {
        self.0.color_space == DataColorSpace::Cmyk && self.transform(Layout::Rgba).is_ok()
    }

    /// For a profile of RGB, or of grey on pixels that are.
    pub fn to_srgb(&self, is_grey: bool) -> Option<Recolour> {
        let (layout, channels) = match self.0.color_space {
            DataColorSpace::Rgb => (Layout::Rgb, 3),
            DataColorSpace::Gray if is_grey => (Layout::Gray, 1),
            _ => return None,
        };
        let transform = self.transform(layout).ok()?;
        Some(Arc::new(move |rgb| {
            let stored = Vec::from_iter(rgb.iter().copied().step_by(3 / channels));
            transform.transform(&stored, rgb).expect("both hold the same pixels");
        }))
    }

    /// From a JPEG's four channels, which hold the paper that each ink leaves bare, to sRGB.
    pub fn print(&self, mut inks: Vec<u8>, is_ycck: bool) -> Result<Vec<u8>, Error> {
        let yuv = Yuv::new(ColourRange::Full, ColourMatrix::Bt601);
        for pixel in inks.as_chunks_mut().0 {
            let [a, b, c, black] = *pixel;
            let [cyan, magenta, yellow] = if is_ycck { yuv.to_rgb(a, b, c) } else { [!a, !b, !c] };
            *pixel = [cyan, magenta, yellow, !black];
        }
        ensure_memory(inks.len() as u64)?;
        let mut rgb = vec![0; inks.len() / 4 * 3];
        let printed = self.transform(Layout::Rgba).and_then(|t| t.transform(&inks, &mut rgb));
        printed.map_err(|error| undecodable(format!("its CMYK profile: {error}")))?;
        Ok(rgb)
    }

    fn transform(
        &self,
        from: Layout,
    ) -> Result<Arc<moxcms::Transform8BitExecutor>, moxcms::CmsError> {
        self.0.create_transform_8bit(
            from,
            &ColorProfile::new_srgb(),
            Layout::Rgb,
            Default::default(),
        )
    }
}
