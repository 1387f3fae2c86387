//! Raw frames, turns and regions, against their definitions.

use std::assert_matches;

use edgecap::{ColourMatrix, ColourRange, Error, Frame, Photo, PixelFormat, Region, Rotation};
use fastrand::Rng;

const FORMATS: [PixelFormat; 11] = {
    use PixelFormat::*;
    [Rgb, Bgr, Rgba, Bgra, Grey, Yuyv, Nv12, Nv21, I420, I422, I444]
};

/// The ITU's equations, forwards.
fn to_yuv([r, g, b]: [u8; 3], range: ColourRange, matrix: ColourMatrix) -> [u8; 3] {
    let [red, green, blue] = match matrix {
        ColourMatrix::Bt601 => [0.299, 0.587, 0.114],
        ColourMatrix::Bt709 => [0.2126, 0.7152, 0.0722],
        _ => [0.2627, 0.678, 0.0593],
    };
    let [r, g, b] = [r, g, b].map(|level| f64::from(level) / 255.0);
    let y = red * r + green * g + blue * b;
    let (u, v) = ((b - y) / (2.0 - 2.0 * blue), (r - y) / (2.0 - 2.0 * red));
    let (black, luma, chroma) =
        if range == ColourRange::Full { (0.0, 255.0, 255.0) } else { (16.0, 219.0, 224.0) };
    [black + luma * y, 128.0 + chroma * u, 128.0 + chroma * v].map(|level| level.round() as u8)
}

/// Each plane's rows, for a picture that changes slowly enough to share its colour between pixels.
fn encode(
    format: PixelFormat,
    [width, height]: [usize; 2],
    rgb: impl Fn(usize, usize) -> [u8; 3],
    yuv: impl Fn(usize, usize) -> [u8; 3],
) -> Vec<Vec<Vec<u8>>> {
    use PixelFormat::*;
    let plane = |across: usize, down: usize, sample: &dyn Fn(usize, usize) -> Vec<u8>| {
        let row = |y| Vec::from_iter((0..width).step_by(across).flat_map(|x| sample(x, y)));
        Vec::from_iter((0..height).step_by(down).map(row))
    };
    let of_rgb = |order: &[usize]| {
        plane(1, 1, &|x, y| order.iter().map(|&c| *rgb(x, y).get(c).unwrap_or(&7)).collect())
    };
    let of_yuv = |across, down, order: &[usize]| {
        plane(across, down, &|x, y| order.iter().map(|&c| yuv(x, y)[c]).collect())
    };
    let planar = |across, down| {
        vec![of_yuv(1, 1, &[0]), of_yuv(across, down, &[1]), of_yuv(across, down, &[2])]
    };
    match format {
        Rgb => vec![of_rgb(&[0, 1, 2])],
        Bgr => vec![of_rgb(&[2, 1, 0])],
        Rgba => vec![of_rgb(&[0, 1, 2, 3])],
        Bgra => vec![of_rgb(&[2, 1, 0, 3])],
        Grey => vec![of_yuv(1, 1, &[0])],
        Yuyv => {
            vec![plane(2, 1, &|x, y| [&yuv(x, y)[..2], &[yuv(x + 1, y)[0], yuv(x, y)[2]]].concat())]
        }
        Nv12 => vec![of_yuv(1, 1, &[0]), of_yuv(2, 2, &[1, 2])],
        Nv21 => vec![of_yuv(1, 1, &[0]), of_yuv(2, 2, &[2, 1])],
        I420 => planar(2, 2),
        I422 => planar(2, 1),
        _ => planar(1, 1),
    }
}

#[test]
fn every_format_gives_back_its_picture_and_a_short_plane_is_refused() {
    let mut rng = Rng::with_seed(0);
    for format in FORMATS.repeat(30) {
        let (width, height) = (rng.usize(1..40), rng.usize(1..40));
        let range = rng.choice([ColourRange::Limited, ColourRange::Full]).unwrap();
        let matrix =
            rng.choice([ColourMatrix::Bt601, ColourMatrix::Bt709, ColourMatrix::Bt2020]).unwrap();
        let start = [(); 3].map(|()| rng.usize(..170));
        let rgb = |x, y| match format {
            PixelFormat::Grey => [(start[0] + x + y) as u8; 3],
            _ => [start[0] + 2 * x, start[1] + x + y, start[2] + 2 * y].map(|level| level as u8),
        };
        let rows = encode(format, [width, height], rgb, |x, y| to_yuv(rgb(x, y), range, matrix));
        let gap = vec![255; rng.usize(..9)];
        let planes = Vec::from_iter(rows.iter().map(|rows| rows.join(&gap[..])));
        let mut frame =
            Frame { range, matrix, ..Frame::new(format, width as u32, height as u32, &[]) };
        for (index, plane) in planes.iter().enumerate() {
            (frame.planes[index], frame.strides[index]) = (plane, rows[index][0].len() + gap.len());
        }

        let (x, y) = (rng.usize(..width), rng.usize(..height));
        let region = Region { x: x as u32, y: y as u32, width: 99, height: 99 };
        let photo = Photo::from_frame(frame).unwrap().cropped(region).unwrap();
        let expected = (y..height).flat_map(|y| (x..width).flat_map(move |x| rgb(x, y)));
        let found = photo.to_rgb(photo.width(), photo.height());
        assert_eq!(found.len(), expected.clone().count());
        assert!(expected.zip(found).all(|(a, b)| a.abs_diff(b) <= 4), "{frame:?}");

        let (mut short, mut narrow, plane) = (frame, frame, rng.usize(..planes.len()));
        short.planes[plane] = &frame.planes[plane][1..];
        narrow.strides[plane] = rows[plane][0].len() - 1;
        assert!(
            [short, narrow]
                .iter()
                .all(|&frame| matches!(Photo::from_frame(frame), Err(Error::Frame(_))))
        );
    }
}

#[test]
fn turns_and_regions_compose_in_any_order() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..500 {
        let (width, height) = (rng.u8(1..12), rng.u8(1..12));
        let mut rows =
            Vec::from_iter((0..height).map(|y| Vec::from_iter((0..width).map(|x| [x, y, 9]))));
        let mut photo =
            Photo::from_rgb(width.into(), height.into(), rows.concat().concat()).unwrap();
        for _ in 0..4 {
            let quarters = rng.i32(-4..8);
            photo = photo.rotated(Rotation::from_degrees(90 * quarters).unwrap());
            for _ in 0..quarters.rem_euclid(4) {
                rows = (0..rows[0].len())
                    .map(|x| rows.iter().rev().map(|row| row[x]).collect())
                    .collect();
            }
            let [x, y, across, down] = [
                rng.usize(..rows[0].len()),
                rng.usize(..rows.len()),
                rng.usize(1..20),
                rng.usize(1..20),
            ];
            photo = photo
                .cropped(Region {
                    x: x as u32,
                    y: y as u32,
                    width: across as u32,
                    height: down as u32,
                })
                .unwrap();
            rows = rows[y..]
                .iter()
                .take(down)
                .map(|row| row[x..].iter().copied().take(across).collect())
                .collect();
            assert_eq!(photo.to_rgb(photo.width(), photo.height()), rows.concat().concat());
        }
        let outside = Region { x: photo.width(), y: 0, width: 5, height: 5 };
        assert_matches!(photo.cropped(outside), Err(Error::EmptyRegion { .. }));
    }
}

#[test]
fn debugging_prints_no_pixel() {
    let frame = Frame::new(PixelFormat::Rgb, 2, 1, &[77; 6]);
    let photo = Photo::from_frame(frame).unwrap().rotated(Rotation::Quarter);
    assert_eq!(format!("{frame:?}"), "Frame(2×1, Rgb, strides [6, 0, 0])");
    assert_eq!(format!("{photo:?}"), "Photo(1×2, Rgb)");
}
