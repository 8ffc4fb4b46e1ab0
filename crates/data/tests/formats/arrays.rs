//! NumPy files.

use ndarray::array;

use crate::{
    builders::{npy, npz},
    names, plain, read, refused,
};

#[test]
fn every_numpy_type_and_order_gives_the_same_numbers() {
    let little: [(&str, Vec<Vec<u8>>); 6] = [
        ("i1", [1i8, -2, 3, 4].map(|x| x.to_le_bytes().into()).into()),
        ("i2", [1i16, -2, 3, 4].map(|x| x.to_le_bytes().into()).into()),
        ("i8", [1i64, -2, 3, 4].map(|x| x.to_le_bytes().into()).into()),
        ("f2", [0x3c00u16, 0xc000, 0x4200, 0x4400].map(|x| x.to_le_bytes().into()).into()),
        ("f4", [1f32, -2.0, 3.0, 4.0].map(|x| x.to_le_bytes().into()).into()),
        ("f8", [1f64, -2.0, 3.0, 4.0].map(|x| x.to_le_bytes().into()).into()),
    ];
    for (dtype, numbers) in little {
        let big: Vec<u8> = numbers.iter().flat_map(|bytes| bytes.iter().rev().copied()).collect();
        assert_eq!(
            read(npy(&format!("<{dtype}"), "False", "(2, 2)", &numbers.concat()), plain())
                .unwrap()
                .to_array(),
            array![[1.0, -2.0], [3.0, 4.0]]
        );
        assert_eq!(
            read(npy(&format!(">{dtype}"), "True", "(2, 2)", &big), plain()).unwrap().to_array(),
            array![[1.0, 3.0], [-2.0, 4.0]]
        );
    }
    assert_eq!(
        read(npy("<u4", "False", "(1,)", &[255; 4]), plain()).unwrap().to_array()[[0, 0]],
        4_294_967_295.0
    );
    assert_eq!(
        read(npy("|b1", "False", "(2,)", &[1, 0]), plain()).unwrap().to_array(),
        array![[1.0], [0.0]]
    );

    let images = read(npy("|u1", "True", "(1, 2, 1, 3)", &[0, 1, 2, 3, 4, 5]), plain()).unwrap();
    assert_eq!(
        (images.image_shape(), images.to_array()),
        ("2x1x3".parse().ok(), array![[0.0, 2.0, 4.0, 1.0, 3.0, 5.0]])
    );
}

#[test]
fn an_archive_of_several_arrays_needs_a_choice() {
    let (x, y) =
        (npy("|u1", "False", "(2, 1)", &[7, 8]), npy("<U1", "False", "(2,)", b"b\0\0\0a\0\0\0"));
    assert_eq!(read(npz(&[("x.npy", x.clone())]), plain()).unwrap().rows(), 2);
    let both = npz(&[("x.npy", x), ("y.npy", y)]);
    refused(read(&both, plain()), &["\"x\", \"y\"", "`array`"]);
    assert_eq!(names(&read(&both, plain().label_column("y")).unwrap()), ["b", "a"]);
    refused(read(npz(&[]), plain()), &["no array"]);
}
