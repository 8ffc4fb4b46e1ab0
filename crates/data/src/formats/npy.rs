//! NumPy's `.npy` arrays.

use std::io::{Cursor, Read};

use npyz::{DType, Endianness, NpyFile, NpyHeader, Order, TypeChar};

use super::{
    binary::{self, Element, Kind},
    contents::Contents,
};
use crate::Problem;

/// NumPy itself refuses longer headers.
const MAX_HEADER_BYTES: u64 = 10_000;

pub fn malformed(cause: impl std::fmt::Display) -> Problem {
    Problem::malformed("NumPy", cause)
}

pub fn read(mut reader: impl Read) -> Result<Contents, Problem> {
    let mut start = Vec::new();
    reader.by_ref().take(MAX_HEADER_BYTES).read_to_end(&mut start)?;
    check_claims(&start)?;
    let mut reader = Cursor::new(start).chain(reader);
    let header =
        NpyHeader::from_reader(&mut reader).map_err(|_| malformed("its header cannot be read"))?;
    let DType::Plain(stored) = header.dtype() else {
        return Err(Problem::NotNumeric(header.dtype().descr()));
    };
    let kind = match (stored.type_char(), stored.size_field()) {
        (TypeChar::Bool | TypeChar::Uint, 1 | 2 | 4 | 8) => Kind::Unsigned,
        (TypeChar::Int, 1 | 2 | 4 | 8) => Kind::Signed,
        (TypeChar::Float, 2 | 4 | 8) => Kind::Float,
        (TypeChar::Object, _) => return Err(Problem::Pickled),
        (TypeChar::UnicodeStr | TypeChar::ByteStr, 1..=1000)
            if matches!(header.shape(), [] | [_] | [_, 1]) =>
        {
            let labels =
                NpyFile::with_header(header, reader).into_vec::<String>().map_err(malformed)?;
            return Ok(Contents { labels: Some(labels), ..Contents::default() });
        }
        _ => return Err(Problem::NotNumeric(stored.to_string())),
    };
    let big_endian = stored.endianness() == Endianness::Big;
    let mut array = binary::read(
        reader,
        header.shape(),
        Element { kind, bytes: stored.size_field() as usize, big_endian },
    )?;
    if header.order() == Order::Fortran {
        let axes: Vec<(&u64, &u64)> = header.shape().iter().zip(header.strides()).collect();
        let stored_at = |cell: u64| {
            let step = |(rest, at): (u64, u64), &(length, stride): &(&u64, &u64)| {
                (rest / length, at + rest % length * stride)
            };
            axes.iter().rfold((cell, 0), step).1 as usize
        };
        array = array.rearranged(|cell| stored_at(cell as u64));
    }
    Ok(array)
}

/// Checks the sizes in a header, which npyz would allocate and multiply on trust.
fn check_claims(start: &[u8]) -> Result<(), Problem> {
    let (offset, length) = match start.get(6..12) {
        Some(&[1, _, a, b, _, _]) => (10, u32::from_le_bytes([a, b, 0, 0])),
        Some(&[_, _, a, b, c, d]) => (12, u32::from_le_bytes([a, b, c, d])),
        _ => return Err(malformed("its header is truncated")),
    };
    let text = start[offset..]
        .get(..length as usize)
        .ok_or_else(|| malformed("its header is truncated"))?;
    let text = String::from_utf8_lossy(text);
    if text.matches(['(', '[', '{']).count() > 8 {
        return Err(Problem::NotNumeric("a record".into()));
    }
    let numbers = text.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty());
    // The digits of the type are the size of an element, so the product is that of the array.
    binary::checked_size(numbers.map(|digits| digits.parse().unwrap_or(u64::MAX)), 1).map(drop)
}
