//! A family of sequences, from its alignment to contacts, mutations and new members.

use harmonium::{Dataset, ReadOptions, models::Stream};

use crate::sandbox::Sandbox;

/// The pairs of columns, from 1, that are coupled.
const PLANTED: [[usize; 2]; 3] = [[1, 9], [2, 7], [7, 12]];

/// Exact samples of a pairwise model on a tree, in which a column mostly complements its partner.
/// Columns 2 and 12 are thus correlated without being coupled. Column 5 is nearly always G.
fn family(count: usize) -> String {
    let sequence = |row: usize| {
        let stream = Stream::new(0).at(row);
        let mut letters = Vec::from_iter((0..12).map(|column| stream.below(column, 4)));
        for [first, second] in
            PLANTED.into_iter().filter(|&[_, at]| stream.uniform(at as u32) < 0.75)
        {
            letters[second - 1] = 3 - letters[first - 1];
        }
        letters[4] = if stream.uniform(0) < 0.95 { 2 } else { letters[4] };
        format!(
            ">s{row}\n{}\n",
            String::from_iter(letters.into_iter().map(|at| ['A', 'C', 'G', 'U'][at]))
        )
    };
    (0..count).map(sequence).collect()
}

#[test]
fn planted_couplings_are_found_and_mutants_and_samples_follow_them() {
    let sandbox = Sandbox::new();
    sandbox.write("f.fasta", family(1500));
    let train = "train potts f.fasta --reweight 0.9 --hidden 12 --epochs 2 --rate 0.01 --motif-penalty 0.01";
    sandbox.run(&format!("{train} --device flex --out m"));
    let model = sandbox.json("inspect m");
    assert!(model["settings"]["hidden-units"] == "drelu" && model["layers"][0]["kind"] == "potts");

    // No held-out sequence has a near copy, which here is 11 columns of 12, among the others.
    let rows = Dataset::open(sandbox.path("f.fasta"), &ReadOptions::default()).unwrap().to_array();
    let held: Vec<usize> = serde_json::from_value(model["held_out"].clone()).unwrap();
    let is_near = |a: usize, b: usize| {
        rows.row(a).iter().zip(rows.row(b)).filter(|(x, y)| x == y).count() > 10
    };
    assert!(
        held.len() > 140
            && held.iter().all(|&a| (0..1500).all(|b| held.contains(&b) || !is_near(a, b)))
    );
    assert!(held.iter().any(|&a| held.iter().any(|&b| a != b && is_near(a, b))));

    sandbox.run("couplings m f.fasta --out pairs.csv");
    let pairs = sandbox.array("pairs.csv");
    let mut first = Vec::from_iter((0..3).map(|row| [0, 1].map(|end| pairs[[row, end]] as usize)));
    first.sort_unstable();
    assert!(
        first == PLANTED && pairs.nrows() == 66 && pairs[[3, 2]] < pairs[[2, 2]] / 3.0,
        "{pairs}"
    );

    sandbox.write("wild.a3m", ">wild/10-22\nAC-AGaaAGAUAAC\n>other\nAAAAAAAAAAAA\n");
    assert_eq!(sandbox.json("mutations m wild.a3m --out mutants.csv")["mutants"], 33);
    let mutants = sandbox.text("mutants.csv");
    let score = |name: &str| {
        mutants.lines().find_map(|line| line.strip_prefix(name)?.parse::<f64>().ok()).unwrap()
    };
    assert!(
        score("G13A,") < -3.0 && score("U19C,") < -1.5 && score("A20C,").abs() < 0.7,
        "{mutants}"
    );
    sandbox.write("two.fasta", ">wild\nAC-AGAGAUAAC\n>mutant\nAC-AGAGACAAC\n");
    sandbox.run("score m two.fasta --steps 10 --out scores.csv");
    let scores = Dataset::open(sandbox.path("scores.csv"), &ReadOptions::default().id("name"))
        .unwrap()
        .to_array();
    assert!((scores[[1, 0]] - scores[[0, 0]] - score("U19C,")).abs() < 1e-3);

    sandbox.run("sample m --count 1000 --steps 200 --temperatures 1 --out new.fasta");
    let samples =
        Dataset::open(sandbox.path("new.fasta"), &ReadOptions::default()).unwrap().to_array();
    let paired = samples.rows().into_iter().filter(|row| row[0] + row[8] == 5.0).count();
    assert!(samples.dim() == (1000, 12) && (730..880).contains(&paired), "{paired}");

    sandbox.write("gaps.fasta", ">first <b>\nACAANAGANAAC\n");
    sandbox.run("impute m gaps.fasta --out filled.fasta");
    assert_eq!(sandbox.text("filled.fasta"), ">first <b>\nACAAGAGAUAAC\n");
    sandbox.run("report m f.fasta --limit 300 --out r.html");
    let page = sandbox.text("r.html");
    assert!(
        ["class=\"logo\"", "most strongly coupled", "Single mutants of s0"]
            .iter()
            .all(|part| page.contains(part))
    );

    sandbox.fails("mutations m gaps.fasta --out x.csv", 1, &["unknown letter in column 5"]);
    sandbox.write("short.fasta", ">a\nACGU\n");
    sandbox.fails("mutations m short.fasta --out x.csv", 1, &["4 values", "takes 12"]);
    sandbox.write("protein.fasta", ">a\nMKVLEMKVLEWW\n");
    sandbox.fails("encode m protein.fasta --out x.csv", 1, &["protein sequences", "RNA"]);
    sandbox.fails("train rbm f.fasta --out n", 1, &["`potts`"]);
}

#[test]
fn any_rbm_has_couplings_but_only_a_family_has_mutations() {
    let sandbox = Sandbox::new();
    let bit =
        |row: usize, column: usize| crate::sandbox::coin(row, if column == 4 { 1 } else { column });
    sandbox.write("b.csv", crate::sandbox::table(300, 6, bit));
    sandbox.run("train rbm b.csv --hidden 6 --epochs 150 --out m");
    let strongest = &sandbox.json("couplings m b.csv --out pairs.csv")["strongest"][0];
    assert!(strongest["i"] == 2 && strongest["j"] == 5);
    sandbox.fails("mutations m b.csv --out x.csv", 1, &["not a potts model of an alignment"]);
    sandbox.fails("sample m --out x.fasta", 1, &["not sequences"]);
}
