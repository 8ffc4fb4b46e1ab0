//! Alignments in each format, and the weights of their sequences.

use harmonium_data::{Alphabet, Dataset, Missing, Reweight};

use crate::{builders::gzip, plain, read, refused};

const CLEAN: &str = ">one/24-29 a note\nMK-VLE\n>two\nMRWV-D\n";

fn letters(data: &Dataset) -> Vec<String> {
    let alphabet = data.alphabet().unwrap().letters().as_bytes();
    let letter = |&value: &f64| if value.is_nan() { '?' } else { alphabet[value as usize].into() };
    data.to_array().rows().into_iter().map(|row| row.iter().map(letter).collect()).collect()
}

#[test]
fn every_format_gives_the_same_columns() {
    let blocks = "# STOCKHOLM 1.0\n#=GF ID x\none/24-29 MKa.\ntwo MR.W\n#=GR two SS xxxx\n\none/24-29 VLE\ntwo V-D\n//\n";
    let marked = "# STOCKHOLM 1.0\none/24-29 MKA.VLE\ntwo MR-WV.D\n#=GC RF xx.xxxx\n//\n";
    for (text, inserts) in [
        (CLEAN, 0),
        ("\u{feff}; old\r\n>>one/24-29\r\nMK-\r\nVLE*\r\n\r\n>>two\r\nMRW\r\nV-D\r\n", 0),
        (">one/24-29\nmk-vle\n>two\nmrwv-d\n", 0),
        (">one/24-29\nMK.VLE\n>two\nMRWV.D\n", 0),
        (">one/24-29\nMKa-VLE\n>two\nMR.WV-D\n", 1),
        ("#a3m\n>ss_pred\nCCHHHC\n>one/24-29\nMKa-VLE\n>two\nMRWV-Dkkk\n", 1),
        (blocks, 1),
        (marked, 1),
    ] {
        let data = read(gzip(text.as_bytes()), plain()).unwrap();
        assert_eq!(letters(&data), ["MK-VLE", "MRWV-D"], "{text}");
        assert!(
            data.ids().unwrap().names[0].starts_with("one/24-29")
                && data.ids().unwrap().names[1] == "two"
        );
        assert_eq!(
            data.residue_numbers()[3..],
            [26, 27, 28].map(|number| number + inserts),
            "{text}"
        );
    }
}

#[test]
fn the_alphabet_is_detected_and_other_letters_are_blanks() {
    let keep = || plain().missing(Missing::Keep);
    for (text, alphabet, first) in [
        (">a\nACGUN\n>b\nAC-TU\n", Alphabet::Rna, "ACGU?"),
        (">a\nACGTN\n", Alphabet::Dna, "ACGT?"),
        (">a\nMKXBL\n", Alphabet::Protein, "MK??L"),
    ] {
        let data = read(text, keep()).unwrap();
        assert_eq!((data.alphabet(), &*letters(&data)[0]), (Some(alphabet), first));
        assert!(data.notices()[1].contains("count as blanks"));
    }
    refused(read(">a\nMKXL\n", plain()), &["sequence a, column 3"]);
    refused(read(">a\nMKVL\n>b\nMK1L\n", keep()), &["sequence b, column 3", "'1'"]);
    refused(read(">a\nMKVL\n>b\nMKL\n", keep()), &["not aligned", "a has 4", "b has 3", "mafft"]);
    refused(read(">a\nmkvl\n>b\nmkl\n", keep()), &["not aligned"]);
    refused(read("# STOCKHOLM 1.0\na MKVL\n", keep()), &["truncated"]);
    refused(read("1,2\n", plain().reweight(Reweight::USUAL)), &["only for an alignment"]);
}

#[test]
fn weights_and_families_match_a_comparison_of_every_pair() {
    // Past 255 columns and 512 rows, the counts cross from one block to the next.
    let (rows, width) = (600, 300);
    let hash = |a: usize, b: usize| (a * 7919 + b * 104_729 + a * b * 31) % 1009;
    let letter = |row: usize, column: usize| {
        let is_own = hash(row, column) < row % 7 * 30;
        b"ACDEFGHIK-"[if is_own { hash(column, row) } else { hash(row % 90, column + 5) } % 10]
    };
    let all =
        Vec::from_iter((0..rows).map(|row| Vec::from_iter((0..width).map(|at| letter(row, at)))));
    let text =
        String::from_iter(all.iter().map(|own| format!(">s\n{}\n", String::from_utf8_lossy(own))));
    for (rule, share) in [("0.8", 0.8), ("90%", 0.9)] {
        let data = read(&text, plain().reweight(rule.parse::<Reweight>().unwrap())).unwrap();
        let are_near = |a: usize, b: usize| {
            all[a].iter().zip(&all[b]).filter(|(x, y)| x == y).count() as f64 > share * width as f64
        };
        let families = data.families().unwrap();
        for row in 0..rows {
            let near = Vec::from_iter((0..rows).filter(|&other| are_near(row, other)));
            assert_eq!(data.weights().unwrap()[row], 1.0 / near.len() as f64);
            assert!(near.iter().all(|&other| families[other] == families[row]));
            assert!(
                near.len() > 1 || families.iter().filter(|&&own| own == families[row]).count() == 1
            );
        }
        assert!(data.weights().unwrap().iter().any(|&weight| weight < 0.4));
    }
    assert!(read(&text, plain().reweight(Reweight::NONE)).unwrap().weights().is_none());
}
