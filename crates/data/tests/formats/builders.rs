//! Small files of each binary format, written out from their specifications.

use std::io::Write;

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn npy(dtype: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header =
        format!("{{'descr': '{dtype}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data]
        .concat()
}

pub fn npz(arrays: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in arrays {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub fn idx(shape: &[u32], data: &[u8]) -> Vec<u8> {
    [0, 0, 8, shape.len() as u8]
        .into_iter()
        .chain(shape.iter().flat_map(|length| length.to_be_bytes()))
        .chain(data.iter().copied())
        .collect()
}

pub fn cifar_archive() -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, label) in [("data_batch_2", 9), ("test_batch", 3), ("data_batch_1", 0)] {
        let mut header = tar::Header::new_ustar();
        header.set_size(3073);
        archive
            .append_data(
                &mut header,
                format!("cifar-10-batches-bin/{name}.bin"),
                &record(label)[..],
            )
            .unwrap();
    }
    archive.into_inner().unwrap()
}

/// One CIFAR-10 record, whose red, green and blue planes hold 10, 20 and 30.
fn record(label: u8) -> Vec<u8> {
    [vec![label], vec![10; 1024], vec![20; 1024], vec![30; 1024]].concat()
}
