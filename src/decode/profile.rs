//! ICC colour profiles. As in viewers, one that cannot be used is passed over.

use std::sync::Arc;

use moxcms::{ColorProfile, DataColorSpace, Layout};

use super::{ensure_memory, undecodable};
use crate::{Error, photo::Recolour};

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

    /// For a profile of CMYK.
    pub fn of_inks(&self) -> Option<Inks> {
        let is_cmyk = self.0.color_space == DataColorSpace::Cmyk;
        is_cmyk.then(|| self.transform(Layout::Rgba).ok().map(Inks))?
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

/// What a press makes of four inks.
pub struct Inks(Arc<moxcms::Transform8BitExecutor>);

impl Inks {
    /// From how much there is of each, to sRGB.
    pub fn print(&self, inks: &[u8]) -> Result<Vec<u8>, Error> {
        ensure_memory(inks.len() as u64)?;
        let mut rgb = vec![0; inks.len() / 4 * 3];
        let printed = self.0.transform(inks, &mut rgb);
        printed.map_err(|error| undecodable(format!("its CMYK profile: {error}")))?;
        Ok(rgb)
    }
}
