//! What IDX and NumPy files share: a shape, followed by packed numbers.

use std::io::Read;

use super::{Contents, find_column};
use crate::{Ids, ImageShape, MAX_DATA_BYTES, Problem, ReadOptions, values::Values};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Unsigned,
    Signed,
    Float,
}

/// How one number is stored.
#[derive(Clone, Copy)]
pub struct Element {
    pub kind: Kind,
    /// 1, 2, 4 or 8, and for a float not 1.
    pub bytes: usize,
    pub big_endian: bool,
}

impl Element {
    fn decode(self, stored: &[u8]) -> f64 {
        let shift_in = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        let bits = if self.big_endian {
            stored.iter().fold(0, shift_in)
        } else {
            stored.iter().rfold(0, shift_in)
        };
        let unused = 64 - 8 * self.bytes;
        match (self.kind, self.bytes) {
            (Kind::Unsigned, _) => bits as f64,
            (Kind::Signed, _) => ((bits << unused) as i64 >> unused) as f64,
            (Kind::Float, 2) => npyz::half::f16::from_bits(bits as u16).into(),
            (Kind::Float, 4) => f32::from_bits(bits as u32).into(),
            (Kind::Float, _) => f64::from_bits(bits),
        }
    }
}

/// The bytes that an array takes, if that is within the limit.
pub fn checked_size(shape: impl IntoIterator<Item = u64>, element: usize) -> Result<u64, Problem> {
    let size =
        shape.into_iter().try_fold(element as u64, |size, length| size.checked_mul(length.max(1)));
    size.filter(|&size| size <= MAX_DATA_BYTES).ok_or(Problem::TooLarge)
}

/// Reads an array. Memory grows with the bytes that arrive, not with what the header claims.
pub fn read(reader: impl Read, shape: &[u64], element: Element) -> Result<Contents, Problem> {
    let promised = checked_size(shape.iter().copied(), element.bytes)?;
    let (width, image) = match shape.iter().map(|&length| length as usize).collect::<Vec<_>>()[..] {
        [0, ..] => return Err(Problem::NoRows),
        _ if shape.contains(&0) => return Err(Problem::NoColumns),
        [_] => (1, None),
        [_, width] => (width, None),
        [_, height, width] => (height * width, Some(ImageShape { height, width, channels: 1 })),
        [_, height, width, channels] => {
            (height * width * channels, Some(ImageShape { height, width, channels }))
        }
        _ => return Err(Problem::Shape(shape.to_vec())),
    };
    let mut reader = reader.take(promised);
    let (mut values, mut block) = (Values::default(), Vec::new());
    if (element.kind, element.bytes) == (Kind::Unsigned, 1) {
        reader.read_to_end(&mut block)?;
        values = Values::Bytes(block);
    } else {
        while reader.by_ref().take(1 << 16).read_to_end(&mut block)? > 0 {
            block
                .chunks_exact(element.bytes)
                .for_each(|stored| values.push(element.decode(stored)));
            block.clear();
        }
    }
    if reader.limit() > 0 {
        return Err(Problem::Truncated { promised, found: promised - reader.limit() });
    }
    // A compressed stream checks its checksum only on reaching its end.
    std::io::copy(&mut reader.into_inner().take(1), &mut std::io::sink())?;
    Ok(Contents { image, ..Contents::new(values, width) })
}

/// A number as a label, which is empty if the number is missing.
pub fn label(value: f64) -> String {
    if value.is_finite() { value.to_string() } else { String::new() }
}

/// Takes the label, the id and the ignored columns, given by position, out of an array.
pub fn take_columns(mut array: Contents, options: &ReadOptions) -> Result<Contents, Problem> {
    let (rows, width) = (array.rows(), array.width);
    if width == 0 {
        return Ok(array);
    }
    let mut taken = Vec::new();
    let mut take = |wanted: &String| {
        let column = find_column(&[], wanted, width)?;
        taken.push(column);
        Ok::<_, Problem>(
            (0..rows).map(|row| label(array.values.get(row * width + column))).collect(),
        )
    };
    array.labels = options.label_column.as_ref().map(&mut take).transpose()?;
    array.ids = options
        .id
        .as_ref()
        .map(&mut take)
        .transpose()?
        .map(|names| Ids { column: "id".into(), names });
    options.ignore.iter().try_for_each(|wanted| take(wanted).map(drop))?;
    if !taken.is_empty() {
        let kept = (0..array.values.len()).filter(|cell| !taken.contains(&(cell % width)));
        array.values = kept.map(|cell| array.values.get(cell)).collect();
        (array.width, array.image) = (array.values.len() / rows, None);
    }
    Ok(Contents { picked_columns: options.picks_columns(), ..array })
}
