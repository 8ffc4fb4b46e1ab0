//! Telling a stream's format from its first bytes, and decompressing it.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use flate2::bufread::GzDecoder;

use super::foreign;
use crate::{MAX_DATA_BYTES, Problem};

pub enum Format {
    Npy,
    Zip,
    Hdf5,
    Idx,
    Tar,
    Image,
    Text,
}

/// The stream's format, and the whole stream, decompressed.
pub fn recognise<'a>(reader: impl Read + 'a) -> Result<(Format, Box<dyn Read + 'a>), Problem> {
    fn peek<'a>(mut reader: impl Read + 'a) -> Result<(Vec<u8>, Box<dyn BufRead + 'a>), Problem> {
        let mut start = Vec::new();
        reader.by_ref().take(1024).read_to_end(&mut start)?;
        Ok((start.clone(), Box::new(Cursor::new(start).chain(BufReader::new(reader)))))
    }
    let (mut start, mut whole) = peek(reader)?;
    if start.starts_with(&[0x1f, 0x8b]) {
        (start, whole) = peek(Gunzip(Some(GzDecoder::new(whole))))?;
    }
    let opening = start.trim_ascii_start().to_ascii_lowercase();
    let format = match &start[..] {
        _ if [&b"<!doctype"[..], b"<html", b"<?xml"].iter().any(|tag| opening.starts_with(tag)) => {
            return Err(Problem::Html);
        }
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Format::Npy,
        [b'P', b'K', 3 | 5, ..] => Format::Zip,
        // MATLAB puts a header of its own first.
        _ if [0, 512].iter().any(|&at| start.get(at..at + 4) == Some(b"\x89HDF")) => Format::Hdf5,
        [0, 0, 8..=14, 1..=4, ..] => Format::Idx,
        [0x89, b'P', b'N', b'G', ..] | [0xff, 0xd8, 0xff, ..] => Format::Image,
        _ if start.get(257..262) == Some(b"ustar") && start.contains(&0) => Format::Tar,
        _ => foreign::check_signature(&start).map(|()| Format::Text)?,
    };
    Ok((format, whole))
}

/// The members of a gzip stream. As gzip itself does, it takes zeros after one for padding.
struct Gunzip<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Gunzip<R> {
    fn read_members(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            while member.get_mut().fill_buf()?.first() == Some(&0) {
                member.get_mut().consume(1);
            }
            let has_more = !member.get_mut().fill_buf()?.is_empty();
            self.0 =
                self.0.take().filter(|_| has_more).map(|done| GzDecoder::new(done.into_inner()));
        }
        Ok(0)
    }
}

impl<R: BufRead> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.read_members(buffer).map_err(|error| {
            io::Error::other(format!("the compressed data is truncated or damaged ({error})"))
        })
    }
}

pub fn read_all(reader: impl Read) -> Result<Vec<u8>, Problem> {
    let mut bytes = Vec::new();
    reader.take(MAX_DATA_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_DATA_BYTES { Err(Problem::TooLarge) } else { Ok(bytes) }
}

pub fn read_text(reader: impl Read) -> Result<String, Problem> {
    let text = String::from_utf8(read_all(reader)?).map_err(|_| Problem::NotUtf8)?;
    foreign::check_text(&text).map(|()| text)
}
