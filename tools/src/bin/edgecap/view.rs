//! The options that turn a picture, and choose a part of it.

use anyhow::Result;
use clap::Args;
use edgecap::{Decoder, Model, Photo, Region, Rotation};
use edgecap_tools::engine::Engine;

#[derive(Args)]
pub struct View {
    /// Turn the picture clockwise, by a multiple of 90
    #[arg(long, value_name = "DEGREES", value_parser = rotation, allow_negative_numbers = true)]
    rotate: Option<Rotation>,
    /// Look only at this part of the picture, in pixels from its top left corner once it is turned
    #[arg(long, value_name = "X,Y,W,H", value_parser = region)]
    region: Option<Region>,
}

impl View {
    pub fn decoder(&self, engine: &Engine, model: &Model) -> Decoder {
        let whole = engine.decoder(model);
        Decoder { min_side: whole.min_side.filter(|_| self.region.is_none()), ..whole }
    }

    pub fn apply<'a>(&self, photo: Photo<'a>) -> Result<Photo<'a>> {
        let photo = photo.rotated(self.rotate.unwrap_or_default());
        Ok(if let Some(region) = self.region { photo.cropped(region)? } else { photo })
    }
}

fn rotation(text: &str) -> Result<Rotation, &'static str> {
    text.parse().ok().and_then(Rotation::from_degrees).ok_or("it must be a multiple of 90")
}

fn region(text: &str) -> Result<Region, &'static str> {
    match text
        .split(',')
        .map(|number| number.trim().parse())
        .collect::<Result<Vec<_>, _>>()
        .as_deref()
    {
        Ok(&[x, y, width, height]) if width > 0 && height > 0 => Ok(Region { x, y, width, height }),
        _ => Err("it must be four whole numbers of pixels, such as 100,50,640,480"),
    }
}
