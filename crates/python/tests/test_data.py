"""What goes in, and what comes out."""

import io
import itertools
import tracemalloc

import harmonium
import numpy as np
import pandas as pd
import pytest
from harmonium import DRBM, GRBM, RBM, SSBE, FineTuned, HarmoniumWarning, MixedRBM, PottsRBM
from scipy import sparse

pytestmark = pytest.mark.filterwarnings("ignore::harmonium.HarmoniumWarning")


@pytest.mark.parametrize(
    "convert",
    [
        *(lambda X, dtype=dtype: X.astype(dtype) for dtype in ["?", "i2", "f2", "f4", "f8", ">f4"]),
        np.asfortranarray,
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        np.ndarray.tolist,
        sparse.csr_matrix,
        sparse.csc_array,
        pd.DataFrame,
    ],
)
def test_every_container_gives_the_same_model(convert, bits):
    plain, other = (RBM(4, n_iter=2, random_state=0).fit(X) for X in (bits, convert(bits)))
    np.testing.assert_array_equal(other.transform(convert(bits)), plain.transform(bits))


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_a_c_ordered_array_is_not_copied(dtype, bits):
    X = np.tile(bits, (10, 50)).astype(dtype)
    tracemalloc.start()
    rows = harmonium._rows.in_memory(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    model = RBM(2, n_iter=1).fit(X[:50])._model
    X[0] = X[1] = 1 - X[0]
    features = model.encode(rows)
    assert (
        peak < X.nbytes / 2
        and (features[0] == model.encode(harmonium._rows.in_memory(X[:1]))).all()
    )


def test_likelihoods_sum_to_one_and_samples_follow_them(bits):
    model = RBM(4, n_iter=30, random_state=0).fit(bits)
    every = np.array(list(itertools.product([0, 1], repeat=8)))
    chances = np.exp(model.score_samples(every, estimator="exact"))
    assert chances.sum() == pytest.approx(1, abs=1e-4)
    np.testing.assert_allclose(model.sample(5000).mean(axis=0), chances @ every, atol=0.04)
    assert model.score(bits) > model.likelihood(bits)["independent_log_likelihood_nats"]
    assert (model.sample(10, given={2: 1})[:, 2] == 1).all()
    pairs = model.couplings(bits)
    assert len(pairs) == 28 and ((pairs.j - pairs.i)[:12] % 2 == 0).all()


def test_a_frame_comes_back_in_its_own_types(table):
    gappy = table.mask(np.eye(5, dtype=bool)[np.arange(300) % 5] & (np.arange(300) < 50)[:, None])
    model = MixedRBM(8, n_iter=3, random_state=0).fit(gappy)
    filled = model.impute(gappy)
    pd.testing.assert_frame_equal(filled[50:], table[50:])
    assert (filled.drop(columns="height") == table.drop(columns="height")).mean(axis=None) > 0.98

    samples = model.sample(300, given={"tree": "elm"})
    assert list(samples) == list(table) and samples.nests.dtype == np.int64
    assert (samples.tree == "elm").all() and (samples.sick == "yes").mean() > 0.8
    assert not harmonium.compare(table, samples).passes
    assert harmonium.compare(table[:150], table[150:]).passes
    with pytest.warns(HarmoniumWarning, match="fir"):
        model.transform(table.assign(tree="fir"))


def test_classes_keep_their_type_and_order(table):
    X, y = table.drop(columns="tree"), table.tree.map({"oak": "10", "elm": "9", "ash": "8.0"})
    stack = MixedRBM(8, n_iter=3, goal="features")
    for model in [DRBM(8), FineTuned(stack)]:
        model.set_params(n_iter=20, learning_rate=0.1, random_state=0).fit(X, y)
        assert (model.predict(X) == y).all()
        assert (model.classes_[model.predict_proba(X).argmax(axis=1)] == y).all()


def test_a_network_uses_the_labels_that_there_are_and_survives_its_file(table, tmp_path):
    X = table.drop(columns="tree").assign(height=table.height.mask(table.index % 9 == 0))
    y = table.tree == "oak"
    stack = MixedRBM(8, n_iter=3, goal="features")
    model = FineTuned(stack, n_iter=20, learning_rate=0.1, random_state=0)
    model.fit(X, y.astype(object).where(table.index < 100)).save(tmp_path / "m")
    assert (harmonium.load(tmp_path / "m").predict(X) == y).all()


def test_bools_and_a_wholly_blank_column_are_imputed(table):
    table["sick"] = (table.sick == "yes").astype("boolean")
    model = MixedRBM(8, n_iter=3, random_state=0).fit(table)
    gappy = table.assign(soil=np.nan, sick=table.sick.mask(table.index < 9))
    filled = model.impute(gappy)
    assert filled.sick.equals(table.sick) and (filled.soil == table.soil.astype(str)).mean() > 0.95


def test_a_profile_and_a_report(bits):
    model = SSBE(6, n_iter=60, learning_rate=0.1, subset_size=2, random_state=0).fit(
        bits, bits[:, 0]
    )
    profile = model.profile(bits, bits[:, 0])
    assert profile.information_bits[2] > 0.6 and "views" in profile.attrs["summary"]

    frame = pd.DataFrame(bits).add_prefix("<script>")
    report = RBM(3, n_iter=2).fit(frame).report(frame)
    assert "&lt;script&gt;0" in report.html and report._repr_html_().count("<") == 2


def test_sequences():
    family = ["ACDEFGHIKL", "ACDEFGHIKW", "MNPQRSTVWY", "MNPQRSTVW-"] * 10
    model = PottsRBM(4, goal="features", n_iter=30, reweight="none", random_state=0).fit(family)
    assert {len(letters) for letters in model.sample(5, steps=20)} == {10}
    assert model.impute(["AXDEFGHIKL"]) == family[:1]
    mutants = model.mutations(pd.Series({"wild/11-20": family[0]}))
    assert len(mutants) == 190 and mutants.mutant[mutants.score.idxmax()] == "L20W"


@pytest.mark.parametrize("size", [7, 100])
def test_pieces_of_any_size_give_one_model_even_from_a_reused_buffer(size, bits):
    X, buffer = np.tile(bits, (5, 1))[:2800], np.empty((size, 8), np.uint8)
    model = RBM(4, random_state=0)
    for piece in X.reshape(-1, size, 8):
        buffer[:] = piece
        model.partial_fit(buffer)
    whole = RBM(4, random_state=0).partial_fit(X)
    np.testing.assert_array_equal(model.components_, whole.components_)
    with pytest.warns(HarmoniumWarning):
        model.partial_fit(200 * bits)


def test_a_model_goes_between_python_and_the_program(table, program, tmp_path):
    table.to_csv(tmp_path / "t.csv", index=False)
    frame = pd.read_csv(tmp_path / "t.csv")
    ours = MixedRBM(5, goal="features", n_iter=3, random_state=0).fit(frame)
    ours.save(tmp_path / "ours")
    program("train mixed t.csv --hidden 5 --goal features --epochs 3 --out theirs")
    theirs = harmonium.load(tmp_path / "theirs")
    assert isinstance(theirs, MixedRBM) and theirs.n_components == 5
    for name, model in [("ours", ours), ("theirs", theirs)]:
        program(f"encode {name} t.csv --out f.npy")
        np.testing.assert_array_equal(model.transform(frame), np.load(tmp_path / "f.npy"))

    program("train drbm t.csv --label-column tree --epochs 3 --out drbm")
    program("classify drbm t.csv --out svm")
    for name in ["drbm", "svm"]:
        model = harmonium.load(tmp_path / name)
        expected = pd.read_csv(io.StringIO(program(f"predict {name} t.csv"))).prediction
        assert (model.predict(frame.drop(columns="tree")) == expected).all()
        assert hasattr(model, "predict_proba") == (name == "drbm")


@pytest.mark.parametrize(
    ("model", "error", "words"),
    [
        (RBM(0), ValueError, "n_components must be"),
        (RBM(learning_rate=-1), ValueError, "learning_rate must be"),
        (RBM(learning_rate=np.nan), ValueError, "learning_rate must be"),
        (RBM(batch_size="many"), ValueError, "batch_size: invalid type"),
        (RBM(sampler="gibs"), ValueError, "sampler: unknown variant"),
        (RBM(temperatures=3), ValueError, "temperatures has no effect"),
        (RBM(scale="none"), ValueError, "scale='unit'"),
        (GRBM(learning_rate=1e6), ValueError, "lower learning_rate"),
        (RBM(10**12), MemoryError, "GiB"),
        (RBM(device="tpu"), ValueError, "device"),
    ],
)
def test_errors_are_in_pythons_words(model, error, words, bits):
    with pytest.raises(error, match=words):
        model.fit(5 * bits)


def test_files_text_and_warnings(table, bits, tmp_path):
    with pytest.raises(FileNotFoundError):
        harmonium.load(tmp_path / "absent")
    with pytest.raises(ValueError, match="train MixedRBM or PottsRBM, or drop it"):
        RBM().fit(table)
    with pytest.warns(HarmoniumWarning, match="raise n_iter or learning_rate") as caught:
        RBM(n_iter=1, learning_rate=1e-6).fit(bits)
    assert caught[0].filename == __file__
