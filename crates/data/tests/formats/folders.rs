//! Data sets of several files: IDX, CIFAR-10 and images.

use std::fs;

use harmonium_data::{Dataset, Grouping, Split};
use ndarray::array;

use crate::{
    builders::{cifar_archive, gzip, idx},
    names, plain, refused,
};

#[test]
fn a_folder_of_idx_files_carries_labels_and_splits() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    fs::write(path("train-images.idx3-ubyte"), idx(&[2, 1, 2], &[1, 2, 3, 4])).unwrap();
    fs::write(path("train-labels-idx1-ubyte.gz"), gzip(&idx(&[2], &[7, 3]))).unwrap();
    assert!(!Dataset::has_test_split(&folder));
    fs::write(path("t10k-images-idx3-ubyte"), idx(&[1, 1, 2], &[5, 6])).unwrap();
    fs::write(path("t10k-labels-idx1-ubyte"), idx(&[2], &[3, 3])).unwrap();
    assert!(Dataset::has_test_split(&folder));

    assert_eq!(names(&Dataset::open(&folder, &plain()).unwrap()), ["7", "3"]);
    refused(Dataset::open(&folder, &plain().split(Split::Test)), &["1 rows", "2 labels"]);
    refused(
        Dataset::open(path("train-images.idx3-ubyte"), &plain().split(Split::Test)),
        &["no test split"],
    );
    for labels in ["odd\neven\n", "kind\r\nodd\r\neven", ",0\n0,odd\n1,even\n"] {
        fs::write(path("labels.txt"), labels).unwrap();
        assert_eq!(
            names(
                &Dataset::open(
                    path("train-images.idx3-ubyte"),
                    &plain().label_file(path("labels.txt"))
                )
                .unwrap()
            ),
            ["odd", "even"]
        );
    }
    assert_eq!(
        names(
            &Dataset::open(
                &folder,
                &plain().group_labels("a=3/b=7,8".parse::<Grouping>().unwrap())
            )
            .unwrap()
        ),
        ["b", "a"]
    );
}

#[test]
fn cifar_reads_the_same_packed_or_not() {
    let folder = tempfile::tempdir().unwrap();
    let archive = folder.path().join("cifar.tar.gz");
    fs::write(&archive, gzip(&cifar_archive())).unwrap();
    tar::Archive::new(&cifar_archive()[..]).unpack(&folder).unwrap();
    for source in [&archive, folder.path(), &folder.path().join("cifar-10-batches-bin")] {
        assert!(Dataset::has_test_split(source));
        let train = Dataset::open(source, &plain()).unwrap();
        assert_eq!(
            (names(&train), train.image_shape()),
            (vec!["airplane", "truck"], "32x32x3".parse().ok())
        );
        assert_eq!(train.to_array().row(1).to_vec()[..4], [10.0, 20.0, 30.0, 10.0]);
        assert_eq!(names(&Dataset::open(source, &plain().split(Split::Test)).unwrap()), ["cat"]);
    }
}

#[test]
fn an_image_folder_may_mix_colours_and_hold_strays() {
    use image::{DynamicImage, GrayImage, ImageFormat, RgbImage, RgbaImage};
    let folder = tempfile::tempdir().unwrap();
    let save = |name: &str, image: DynamicImage| {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        image.save_with_format(&path, ImageFormat::from_path(&path).unwrap()).unwrap();
    };
    save("train/cat/a.JPEG", GrayImage::from_pixel(3, 2, [100].into()).into());
    save("train/cat/b.png", RgbImage::from_pixel(3, 2, [1, 2, 3].into()).into());
    save("train/dog/c.png", RgbaImage::from_pixel(3, 2, [9, 9, 9, 0].into()).into());
    save("test/dog/d.png", RgbImage::from_pixel(3, 2, [4, 5, 6].into()).into());
    for stray in ["train/.DS_Store", "train/cat/._a.png", "train/dog/Thumbs.db"] {
        fs::write(folder.path().join(stray), "x").unwrap();
    }
    let train = Dataset::open(&folder, &plain()).unwrap();
    assert_eq!(
        (names(&train), train.image_shape()),
        (vec!["cat", "cat", "dog"], "2x3x3".parse().ok())
    );
    assert_eq!(
        train.to_array().slice(ndarray::s![.., ..3]),
        array![[100.0; 3], [1.0, 2.0, 3.0], [255.0; 3]]
    );
    assert_eq!(Dataset::open(&folder, &plain().split(Split::Test)).unwrap().rows(), 1);

    save("train/dog/e.png", RgbImage::new(5, 5).into());
    refused(Dataset::open(&folder, &plain()), &["e.png", "5x5", "2x3"]);
}
