//! Small images, such as filters or samples, laid out in a grid.

use std::io::Cursor;

use image::{ImageFormat, Rgb, RgbImage};

/// A picture is enlarged by whole pixels until it is about this wide.
const WIDTH: usize = 800;

/// A grid of small images.
#[derive(Clone, Debug)]
pub struct Tiles {
    /// Each image's values, by line, then column, then channel.
    pub images: Vec<Vec<f32>>,
    /// The height, width and channels of each. Three or more channels are shown as colour.
    pub shape: [usize; 3],
    /// The images in a row of the grid.
    pub across: usize,
    /// The values shown as black and white. Without them, zero is mid-grey and each image has its
    /// own scale, but a faint one is not raised to more than four times the strongest's contrast.
    pub range: Option<[f32; 2]>,
}

impl Tiles {
    /// The grid as a PNG file.
    pub fn png(&self) -> Vec<u8> {
        let [height, width, channels] = self.shape;
        let across = self.across.clamp(1, self.images.len().max(1));
        let down = self.images.len().div_ceil(across).max(1);
        let zoom = (WIDTH / (across * (width + 1))).clamp(1, 12);
        let gap = zoom.min(3);
        let pitch = [width * zoom + gap, height * zoom + gap];
        let mut grid = RgbImage::from_pixel(
            (across * pitch[0] + gap) as u32,
            (down * pitch[1] + gap) as u32,
            Rgb([255; 3]),
        );

        let reach = |image: &Vec<f32>| {
            image.iter().fold(f32::MIN_POSITIVE, |reach, value| reach.max(value.abs()))
        };
        let strongest = self.images.iter().map(reach).fold(0.0, f32::max);
        for (number, image) in self.images.iter().enumerate() {
            let own = reach(image).max(strongest / 4.0);
            let [black, white] = self.range.unwrap_or([-own, own]);
            let (left, top) = (number % across * pitch[0] + gap, number / across * pitch[1] + gap);
            for (x, y) in (0..height * zoom).flat_map(|y| (0..width * zoom).map(move |x| (x, y))) {
                let pixel = &image[(y / zoom * width + x / zoom) * channels..];
                let level = |channel: usize| {
                    ((pixel[if channels < 3 { 0 } else { channel }] - black) / (white - black)
                        * 255.0)
                        .round() as u8
                };
                grid.put_pixel((left + x) as u32, (top + y) as u32, Rgb([0, 1, 2].map(level)));
            }
        }
        let mut file = Cursor::new(Vec::new());
        grid.write_to(&mut file, ImageFormat::Png).expect("an RGB image can be encoded in memory");
        file.into_inner()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zero_is_grey_and_each_filter_reaches_black_or_white() {
        let tiles = Tiles {
            images: vec![vec![-2.0, 0.0], vec![1.0, 0.5]],
            shape: [1, 2, 1],
            across: 1,
            range: None,
        };
        let picture = image::load_from_memory(&tiles.png()).unwrap().into_luma8();
        assert_eq!(picture.dimensions(), (30, 33));
        assert_eq!(
            [(5, 5), (20, 5), (5, 20), (20, 20)].map(|(x, y)| picture[(x, y)][0]),
            [0, 128, 255, 191]
        );
    }
}
