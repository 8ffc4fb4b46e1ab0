//! PNG and JPEG files: one, a folder of them, or a folder for each class, perhaps under `train/`
//! and `test/`.

use std::{
    fs,
    io::Cursor,
    path::{Path, PathBuf},
};

use image::{DynamicImage, ImageDecoder, ImageReader, ImageResult};

use super::{
    binary::checked_size,
    contents::Contents,
    folder::{entries, file_name},
};
use crate::{DataError, Ids, ImageShape, Problem, Split, values::Values};

pub fn read_one(bytes: &[u8]) -> Result<Contents, Problem> {
    let mut stack = Stack::default();
    stack.push(bytes, 1)?;
    Ok(stack.into_contents())
}

pub fn read_folder(folder: &Path, split: Split) -> Result<Contents, DataError> {
    let is_split = folder.join("train").is_dir() && folder.join("test").is_dir()
        || entries(&folder.join("train"))
            .is_ok_and(|inside| inside.iter().any(|entry| entry.is_dir()));
    let root = if is_split { folder.join(split.to_string()) } else { folder.to_owned() };
    if !root.is_dir() {
        return Err(Problem::NoSplit(split).of(folder.display()));
    }
    let (classes, loose): (Vec<PathBuf>, Vec<PathBuf>) =
        entries(&root)?.into_iter().partition(|entry| entry.is_dir());
    let classed =
        classes.iter().map(|class| entries(class)).collect::<Result<Vec<_>, _>>()?.concat();
    let is_labelled = classed.iter().any(|path| is_image(path));
    let all = loose.len() + classed.len();
    let files: Vec<PathBuf> = if is_labelled { classed } else { loose }
        .into_iter()
        .filter(|path| is_image(path))
        .collect();
    if files.is_empty() {
        return Err(Problem::UnknownFolder.of(root.display()));
    }

    let mut stack = Stack::default();
    for path in &files {
        let pushed =
            fs::read(path).map_err(Problem::Io).and_then(|bytes| stack.push(&bytes, files.len()));
        pushed.map_err(|problem| problem.of(path.display()))?;
    }
    let mut contents = stack.into_contents();
    if all > files.len() {
        contents.notices.push(format!(
            "skipped {} entries that are not PNG or JPEG images of a class",
            all - files.len()
        ));
    }
    let class = |path: &PathBuf| file_name(path.parent().unwrap_or(path));
    let name = |path: &PathBuf| path.strip_prefix(&root).unwrap_or(path).display().to_string();
    Ok(Contents {
        labels: is_labelled.then(|| files.iter().map(class).collect()),
        ids: Some(Ids { column: "file".into(), names: files.iter().map(name).collect() }),
        is_split,
        ..contents
    })
}

fn is_image(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    path.is_file()
        && ["png", "jpg", "jpeg"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// Images of one size, on a scale of 0 to 255, in which 16-bit levels are fractions. They are grey
/// until the first colour image arrives.
#[derive(Default)]
struct Stack {
    pixels: Values,
    shape: Option<ImageShape>,
    any_transparent: bool,
}

impl Stack {
    fn push(&mut self, bytes: &[u8], expected: usize) -> Result<(), Problem> {
        if is_cut_jpeg(bytes) {
            return Err(Problem::malformed("JPEG", "it is cut short"));
        }
        let image = decode(bytes).map_err(|error| Problem::malformed("image", error))?;
        let is_deep = image.color().bytes_per_pixel() > image.color().channel_count();
        let image = image.into_rgba16();
        let (height, width) = (image.height() as usize, image.width() as usize);
        checked_size([height as u64, width as u64, expected as u64], 3)?;
        let shape = self.shape.get_or_insert(ImageShape { height, width, channels: 1 });
        if (shape.height, shape.width) != (height, width) {
            let expected = format!("{}x{}", shape.height, shape.width);
            return Err(Problem::ImageSize { expected, found: format!("{height}x{width}") });
        }
        if shape.channels == 1
            && image.pixels().any(|pixel| pixel[0] != pixel[1] || pixel[0] != pixel[2])
        {
            self.pixels =
                (0..3 * self.pixels.len()).map(|value| self.pixels.get(value / 3)).collect();
            shape.channels = 3;
        }
        for pixel in image.pixels() {
            let (opacity, white) = (u32::from(pixel[3]), u32::from(u16::MAX));
            for &value in &pixel.0[..shape.channels] {
                let level = (u32::from(value) * opacity + white * (white - opacity)) / white;
                self.pixels.push(if is_deep {
                    f64::from(level as f32 / 257.0)
                } else {
                    f64::from(level / 257)
                });
            }
            self.any_transparent |= opacity < white;
        }
        Ok(())
    }

    fn into_contents(self) -> Contents {
        Contents {
            image: self.shape,
            notices: self
                .any_transparent
                .then(|| "transparent pixels were laid on white".into())
                .into_iter()
                .collect(),
            ..Contents::new(self.pixels, self.shape.map_or(0, ImageShape::values))
        }
    }
}

/// Decodes an image, and turns it the way up that the camera recorded.
fn decode(bytes: &[u8]) -> ImageResult<DynamicImage> {
    let mut decoder = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?.into_decoder()?;
    image::Limits::default().reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);
    Ok(image)
}

/// Whether a JPEG file lacks the marker that ends its picture. The decoder would fill in with grey.
fn is_cut_jpeg(bytes: &[u8]) -> bool {
    let Some(mut rest) = bytes.strip_prefix(&[0xff, 0xd8]) else { return false };
    // The segments before the picture are skipped, since one may hold a whole thumbnail.
    while let [0xff, 0xc0..=0xcf | 0xdb..=0xfe, high, low, ..] = *rest {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    !rest.windows(2).any(|marker| marker == [0xff, 0xd9])
}
