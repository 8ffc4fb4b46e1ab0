"""Blanks a fifth of a table's cells, and has harmonium and scikit-learn's imputers fill them.

python benches/imputation.py TABLE.csv [flags for `harmonium train mixed`]

Every imputer learns from the blanked table alone. Text, and numbers with at most ten values, are
scored as categories. Text with over 50 values, such as names, is left out.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer

MASKS = 5


def by_harmonium(gappy: pd.DataFrame, flags: list[str]) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        gappy.to_csv(Path(folder) / "gappy.csv", index=False)
        for command in (
            ["train", "mixed", "gappy.csv", *flags, "--out", "model"],
            ["impute", "model", "gappy.csv", "--out", "filled.csv"],
        ):
            subprocess.run(["harmonium", *command], cwd=folder, check=True, capture_output=True)
        return pd.read_csv(Path(folder) / "filled.csv")


def by_peer(
    imputer: KNNImputer | IterativeImputer,
    gappy: pd.DataFrame,
    categories: list[str],
    one_hot: bool,
) -> pd.DataFrame:
    """The peer gets standardised numbers. A category is a column for each level, or its rank."""
    levels = {name: pd.Categorical(gappy[name]) for name in categories}
    numbers = gappy.assign(**{name: level.codes for name, level in levels.items()})
    numbers = numbers.mask(gappy.isna())
    blocks = {
        name: pd.get_dummies(column, dtype=float).mask(gappy[name].isna(), axis=0)
        if one_hot and name in levels
        else ((column - column.mean()) / column.std()).to_frame()
        for name, column in numbers.items()
    }
    coded = pd.concat(blocks, axis=1)
    coded[:] = imputer.fit_transform(coded.to_numpy())
    filled = {}
    for name, column in numbers.items():
        if one_hot and name in levels:
            filled[name] = coded[name].idxmax(axis=1)
        else:
            filled[name] = coded[name][name] * column.std() + column.mean()
        if name in levels:
            ranks = filled[name].round().clip(0, column.max()).astype(int)
            filled[name] = levels[name].categories[ranks]
    return pd.DataFrame(filled)


def judge(
    filled: pd.DataFrame, truth: pd.DataFrame, asked: pd.DataFrame, categories: list[str]
) -> tuple[float, float]:
    """The numbers' root mean squared error in standard deviations, and the categories' accuracy."""
    errors, hits = [], []
    for name, column in truth.items():
        guess, real = filled[name][asked[name]], column[asked[name]]
        if name in categories:
            hits.extend(guess == real)
        else:
            errors.extend(((guess - real) / column.std()) ** 2)
    return float(np.sqrt(np.mean(errors))), float(np.mean(hits)) if hits else np.nan


def main() -> None:
    table = pd.read_csv(sys.argv[1], skipinitialspace=True, na_values="?")
    text = table.select_dtypes(exclude="number")
    table = table.drop(columns=[name for name in text if text[name].nunique() > 50])
    categories = [name for name in table if name in text or table[name].nunique() <= 10]
    scores: dict[str, list[tuple[float, float]]] = {}
    for seed in range(MASKS):
        asked = table.notna() & (np.random.default_rng(seed).random(table.shape) < 0.2)
        gappy = table.mask(asked)
        tables = {"harmonium": by_harmonium(gappy, sys.argv[2:])}
        for peer in IterativeImputer(random_state=0), KNNImputer():
            for coding in "one-hot", "ranks":
                name = f"{type(peer).__name__}, {coding}"
                tables[name] = by_peer(peer, gappy, categories, coding == "one-hot")
        for name, filled in tables.items():
            scores.setdefault(name, []).append(judge(filled, table, asked, categories))
    for name, masks in scores.items():
        error, accuracy = np.mean(masks, axis=0)
        print(f"{name}: error {error:.3f}, accuracy {accuracy:.3f}")


if __name__ == "__main__":
    main()
