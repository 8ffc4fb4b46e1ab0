//! Files that are cut short, or that lie about their size.

use proptest::{prelude::*, test_runner::RngSeed};

use crate::{builders::*, plain, read, refused};

#[test]
fn a_damaged_array_is_refused_before_it_is_allocated() {
    let whole = gzip(&idx(&[100, 3], &[7; 300]));
    for (bytes, cause) in [
        (npy("|O", "False", "(2,)", b"pickle"), "pickled"),
        (npy("<c8", "False", "(1,)", &[0; 8]), "not bool, integer or float"),
        (npy("<f4", "False", "(1000000000000, 784)", &[0; 8]), "limit of 16 GiB"),
        (npy("<f4", "False", "(0, 784)", &[]), "no rows"),
        (idx(&[u32::MAX; 3], &[]), "limit of 16 GiB"),
        (idx(&[60_000, 28, 28], &[0; 99]), "promises 47040000 bytes of data, and it has 99"),
        (whole[..whole.len() - 6].to_vec(), "truncated"),
        (cifar_archive()[..9000].to_vec(), "truncated"),
    ] {
        refused(read(bytes, plain()), &[cause]);
    }
}

/// Any byte, but most often one that means something to a reader.
fn telling_byte() -> impl Strategy<Value = u8> {
    prop_oneof![any::<u8>(), b'0'..=b'9', prop::sample::select(&b",;\"\n\t ("[..])]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1500,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn no_damage_causes_a_panic_or_more_values_than_bytes(
        kind in 0..6usize,
        edits in prop::collection::vec((0..140usize, telling_byte()), 0..4),
        kept in prop_oneof![Just(1.0), 0.0..1.0],
    ) {
        let array = npy("<f4", "True", "(3, 2, 2)", &[1; 48]);
        let table = "Title\n,a,b,label\n0,1.5,2,é\n1,3,4,y\n".into();
        let mut bytes = [
            idx(&[3, 2, 2], &[1; 12]),
            npz(&[("x.npy", array.clone())]),
            gzip(&array),
            array,
            cifar_archive(),
            table,
        ][kind]
            .clone();
        let length = bytes.len();
        edits.into_iter().for_each(|(place, byte)| bytes[place % length] = byte);
        bytes.truncate((length as f64 * kept) as usize);
        if let Ok(data) = read(&bytes, plain()) {
            prop_assert!(data.to_array().len() <= length);
        }
    }
}
