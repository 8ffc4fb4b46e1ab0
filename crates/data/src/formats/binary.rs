//! What IDX and NumPy files share: a shape, followed by packed numbers.

use std::io::Read;

use super::{contents::Contents, declared};
use crate::{
    ColumnKind, Ids, ImageShape, MAX_DATA_BYTES, Picks, Problem, ReadOptions, columns::find_column,
    values::Values,
};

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
    /// The nearest double, and by how much a long integer exceeds it.
    fn decode(self, stored: &[u8]) -> (f64, i16) {
        let shift_in = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        let bits = if self.big_endian {
            stored.iter().fold(0, shift_in)
        } else {
            stored.iter().rfold(0, shift_in)
        };
        let unused = 64 - 8 * self.bytes;
        let whole = |number: i128| (number as f64, (number - number as f64 as i128) as i16);
        match (self.kind, self.bytes) {
            (Kind::Unsigned, _) if bits >> 53 == 0 => (bits as f64, 0),
            (Kind::Unsigned, _) => whole(bits.into()),
            (Kind::Signed, _) => match (bits << unused) as i64 >> unused {
                short if short.unsigned_abs() >> 53 == 0 => (short as f64, 0),
                long => whole(long.into()),
            },
            (Kind::Float, 2) => (npyz::half::f16::from_bits(bits as u16).into(), 0),
            (Kind::Float, 4) => (f32::from_bits(bits as u32).into(), 0),
            (Kind::Float, _) => (f64::from_bits(bits), 0),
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
    let (mut values, mut remainders, mut block) = (Values::default(), Vec::new(), Vec::new());
    if (element.kind, element.bytes) == (Kind::Unsigned, 1) {
        reader.read_to_end(&mut block)?;
        values = Values::Bytes(block);
    } else {
        while reader.by_ref().take(1 << 16).read_to_end(&mut block)? > 0 {
            for (value, remainder) in
                block.chunks_exact(element.bytes).map(|stored| element.decode(stored))
            {
                if remainder != 0 {
                    remainders.resize(values.len(), 0);
                    remainders.push(remainder);
                }
                values.push(value);
            }
            block.clear();
        }
    }
    if reader.limit() > 0 {
        return Err(Problem::Truncated { promised, found: promised - reader.limit() });
    }
    // A compressed stream checks its checksum only on reaching its end.
    std::io::copy(&mut reader.into_inner().take(1), &mut std::io::sink())?;
    Ok(Contents { image, remainders, ..Contents::new(values, width) })
}

/// Takes the label, the id, the weight and the ignored columns, given by position, out of an array.
pub fn take_columns(array: Contents, options: &ReadOptions) -> Result<Contents, Problem> {
    let (rows, width) = (array.rows(), array.width);
    if width == 0 {
        return Ok(array);
    }
    let mut array = channels_last(array, options);
    let find = |wanted: &String| find_column(&[], wanted, width);
    let [label, id, weight] = [&options.label_column, &options.id, &options.weight_column]
        .map(|wanted| wanted.as_ref().map(find).transpose());
    let (label, id, weight) = (label?, id?, weight?);
    let mut taken = options.ignore.iter().map(find).collect::<Result<Vec<usize>, _>>()?;
    taken.extend(label.into_iter().chain(id).chain(weight));
    let picks = Picks::by_place([label, weight], &taken, width, options.expected.as_ref());

    let texts = |column: usize| (0..rows).map(|row| array.text(row * width + column)).collect();
    let ids = id.map(|column| Ids::new("id", texts(column)));
    (array.labels, array.weights, array.ids) =
        (picks.label.map(texts), picks.weight.map(texts), ids);
    let features = Vec::from_iter((0..width).filter(|column| !picks.left_out.contains(column)));
    // An array holds a model's text as positions among its levels, as `sample` writes it.
    array.kinds = declared::unless_plain(declared::kinds(None, width, &features, options)?);
    if !picks.left_out.is_empty() {
        array.values = array.values.gather(width, &Vec::from_iter(0..rows), &features);
        (array.width, array.image) = (features.len(), None);
    }
    for (column, kind) in array.kinds.iter().enumerate() {
        let mut values = (0..rows).map(|row| array.values.get(row * array.width + column));
        let is_stray = |&value: &f64| value.is_finite() && kind.word(value).is_none();
        if let Some(value) = values.find(is_stray).filter(|_| matches!(kind, ColumnKind::Text(_))) {
            return Err(Problem::NoSuchLevel { column: (column + 1).to_string(), value });
        }
    }
    Ok(Contents { picked_columns: options.picks_columns(), picks, ..array })
}

/// Turns PyTorch's N×C×H×W into N×H×W×C, unless a model or the user expects the shape as it is.
fn channels_last(array: Contents, options: &ReadOptions) -> Contents {
    let is_expected = [options.expected_image, options.image_shape].contains(&array.image);
    let Some(ImageShape { height: channels @ (1 | 3), width: height, channels: width @ 5.. }) =
        array.image.filter(|_| !is_expected)
    else {
        return array;
    };
    let (shape, size) = (ImageShape { height, width, channels }, array.width);
    let mut array = array.rearranged(|cell| {
        let (start, within) = (cell - cell % size, cell % size);
        start + within % channels * height * width + within / channels
    });
    array.notices.push(format!("took the channels to come first, so the images are {shape}"));
    Contents { image: Some(shape), ..array }
}
