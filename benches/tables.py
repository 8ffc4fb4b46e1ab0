"""Measures what a model of a table is good for, beside filling blanks.

python benches/tables.py samples TRAIN.csv TEST.csv
python benches/tables.py rare TABLE.csv
python benches/tables.py sparse

A table has no header, and its last column has two classes. `sparse` needs GNU time.
"""

import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def harmonium(*arguments: object) -> None:
    subprocess.run(["harmonium", *map(str, arguments), "--quiet"], check=True)


def peak_megabytes(*arguments: str) -> float:
    """The most memory that the program holds, by GNU time.

    Python cannot ask for itself, since a child's peak starts at its parent's.
    """
    timed = ["time", "--format=%M", "--output=peak", "harmonium", *arguments, "--quiet"]
    subprocess.run(timed, check=True)
    return int(Path("peak").read_text()) * 1024 / 1e6


def rows_and_classes(path: Path | str, skip: int = 0) -> tuple[pd.DataFrame, pd.Series]:
    table = pd.read_csv(path, header=None, skiprows=skip, skipinitialspace=True, comment="|")
    # The classes of Adult's test rows end in a full stop.
    return table.iloc[:, :-1], table.iloc[:, -1].astype(str).str.rstrip(".")


def samples(train: Path, test: Path) -> None:
    """Fits one logistic regression to real rows and one to samples, and tests both."""
    real = rows_and_classes(train)
    harmonium("train", "mixed", train, "--out", "model")
    harmonium("sample", "model", "--count", len(real[0]), "--out", "samples.csv")
    harmonium("compare", train, "samples.csv")
    for name, table in ("real rows", real), ("samples", rows_and_classes("samples.csv", skip=1)):
        coding = make_column_transformer(
            (StandardScaler(), make_column_selector(dtype_include="number")),
            remainder=OneHotEncoder(handle_unknown="ignore"),
        )
        regression = make_pipeline(coding, LogisticRegression(max_iter=1000)).fit(*table)
        print(f"fitted to {name}: accuracy {regression.score(*rows_and_classes(test)):.3f}")


def rare(table: Path) -> None:
    """Asks how well low scores pick out the rarer class, which no model is shown."""
    rows, classes = rows_and_classes(table)
    scores = {"IsolationForest": IsolationForest(random_state=0).fit(rows).score_samples(rows)}
    for kind in "mixed", "grbm":
        harmonium("train", kind, table, "--label-column", -1, "--out", kind)
        harmonium("score", kind, table, "--out", f"{kind}.npy")
        scores[kind] = np.load(f"{kind}.npy").ravel()
    is_common = classes == classes.mode()[0]
    for name, score in scores.items():
        print(f"{name}: area under the ROC curve {roc_auc_score(is_common, score):.3f}")


def sparse_memory() -> None:
    """Trains on a large matrix of random ones, and encodes it."""
    shape, count = (100_000, 20_000), 10_000_000
    places = np.random.default_rng(0).integers(shape, size=(count, 2))
    sparse.save_npz("ones.npz", sparse.csr_array((np.ones(count, bool), places.T), shape))
    train = peak_megabytes("train", "rbm", "ones.npz", "--hidden=100", "--epochs=1", "--out=model")
    encode = peak_megabytes("encode", "model", "ones.npz", "--out=features.npy")
    print(f"training held {train:.0f} MB, and encoding {encode:.0f} MB")


def main() -> None:
    jobs = {"samples": samples, "rare": rare, "sparse": sparse_memory}
    if len(sys.argv) < 2 or sys.argv[1] not in jobs:
        sys.exit(__doc__)
    files = [Path(name).resolve() for name in sys.argv[2:]]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        jobs[sys.argv[1]](*files)


if __name__ == "__main__":
    main()
