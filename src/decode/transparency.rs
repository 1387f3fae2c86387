//! Laying a picture over a background, so that pixels that nobody can see are not described.

/// Below this, something shows against white.
const FAINTEST: u8 = 235;

/// Over white, or over black where that would leave nothing, as of an icon for a dark theme.
pub fn flatten(pixels: &mut [[u8; 4]]) {
    if pixels.iter().fold(u8::MAX, |all, pixel| all & pixel[3]) == u8::MAX {
        return;
    }
    let shows = |&pixel: &[u8; 4]| over(pixel, u8::MAX)[..3].iter().any(|&level| level < FAINTEST);
    let is_lost = !pixels.iter().any(shows) && pixels.iter().any(|pixel| pixel[3] > 128);
    let background = if is_lost { 0 } else { u8::MAX };
    pixels.iter_mut().for_each(|pixel| *pixel = over(*pixel, background));
}

#[inline]
fn over(pixel: [u8; 4], background: u8) -> [u8; 4] {
    let alpha = u16::from(pixel[3]);
    let behind = u16::from(background) * (255 - alpha) + 127;
    let level = |c: usize| ((u16::from(pixel[c]) * alpha + behind) / 255) as u8;
    [level(0), level(1), level(2), u8::MAX]
}
