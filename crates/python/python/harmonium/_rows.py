"""From what users hold to the library's rows, and back."""

import json
import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array

from ._native import Model, Rows

#: An array, a sparse matrix, a frame, a list of aligned sequences, or the path of a data file.
Data = Any
#: What a column's values stand for, as the model file writes it.
Kind = Any


def is_read(X: Data) -> bool:
    """Whether `X` is a path or sequences, which the library reads by itself."""
    if isinstance(X, list | tuple | pd.Series | np.ndarray) and getattr(X, "ndim", 1) == 1:
        return len(X) > 0 and all(isinstance(row, str) for row in X)
    return isinstance(X, str | os.PathLike)


def read(X: Data, options: dict[str, Any], kind: str, model: Model | None) -> Rows:
    """The rows of a file, or of sequences. A series names its sequences by its index."""
    if isinstance(X, str | os.PathLike):
        return Rows.read(X, None, json.dumps(options), kind, model)
    fasta = "".join(f">{name}\n{letters}\n" for name, letters in pd.Series(X).items())
    return Rows.read("", fasta, json.dumps(options), kind, model)


def in_memory(X: Data, owner: object = None, allow_nan: bool = True) -> Rows:
    """The rows of an array, a sparse matrix or a frame. A suitable array is not copied."""
    names = None
    kinds: list[tuple[int, str]] = []
    if isinstance(X, pd.DataFrame):
        names = list(X.columns) if all(isinstance(name, str) for name in X.columns) else None
        X, kinds = _coded(X)
    array = check_array(
        X,
        accept_sparse=["coo", "csr", "csc"],
        dtype=[np.float64, np.float32, np.uint8],
        order="C",
        ensure_all_finite="allow-nan" if allow_nan else True,
        estimator=owner,
        input_name="X",
    )
    if sparse.issparse(array):
        cells = sparse.coo_array(array)  # type: ignore[call-overload]
        down, across = cells.row.astype(np.uintp), cells.col.astype(np.uintp)
        rows = Rows.sparse(cells.shape, down, across, cells.data.astype(np.float64))
    else:
        rows = Rows.dense(np.require(array, requirements="A"))
    return rows.described(columns=names, kinds=kinds) if names or kinds else rows


def _coded(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[tuple[int, str]]]:
    """A frame of numbers alone, and the kind of each column that was not plain numbers."""
    kinds, coded = [], frame.set_axis(range(frame.shape[1]), axis=1)
    for place, dtype in enumerate(frame.dtypes):
        if pd.api.types.is_numeric_dtype(dtype):
            continue
        if dtype.kind in "mM":
            raise ValueError(f"column {frame.columns[place]!r} holds times: make numbers of them")
        values = coded[place].astype(object)
        kind: Kind = "categorical" if isinstance(dtype, pd.CategoricalDtype) else "number"
        if pd.api.types.infer_dtype(values.dropna()) in {"string", "mixed", "mixed-integer"}:
            texts = pd.Categorical(values.map(str, na_action="ignore"))
            coded[place] = np.where(texts.codes < 0, np.nan, texts.codes)
            kind = {"text": list(texts.categories)}
        else:
            coded[place] = values.where(values.notna(), np.nan).astype(float)
        kinds.append((place, json.dumps(kind)))
    return coded, kinds


def declared(X: Data, kind: str, columns: Iterable[str | int] | None) -> list[tuple[int, str]]:
    """This kind for each of some columns, which are given by name or by position from 0."""
    names = list(X.columns) if isinstance(X, pd.DataFrame) else []
    kinds = []
    for column in [columns] if isinstance(columns, str) else columns or []:
        if isinstance(column, str) and column not in names:
            raise ValueError(f"{kind} names {column!r}, which is not a column of X")
        place = names.index(column) if isinstance(column, str) else column
        if names and not pd.api.types.is_numeric_dtype(X.dtypes.iloc[place]):
            if kind == "numeric":
                raise ValueError(f"numeric names {column!r}, which does not hold numbers")
            continue
        kinds.append((place, json.dumps(kind)))
    return kinds


def as_frame(
    rows: NDArray[np.float64], names: Sequence[Any], kinds: Sequence[Kind]
) -> pd.DataFrame:
    """Rows with their levels spelt out, and whole numbers as integers in a typed table."""
    frame = pd.DataFrame(rows)
    for place, kind in enumerate(kinds):
        values = rows[:, place]
        if isinstance(kind, dict):
            (levels,) = kind.values()
            # A level that the model has not met comes after its own.
            codes = np.where(values < len(levels), values, -1).astype(int)
            frame[place] = pd.Categorical.from_codes(codes, levels)
        elif np.all((values == np.round(values)) & (np.abs(values) < 2**53)):
            frame[place] = values.astype(np.int64)
    return frame.set_axis(list(names), axis=1)


def as_sequences(rows: NDArray[np.float64], letters: str) -> list[str]:
    """Rows as aligned sequences."""
    return ["".join(row) for row in np.array(list(letters))[rows.astype(int)]]


def completed(frame: pd.DataFrame, guesses: pd.DataFrame) -> pd.DataFrame:
    """A frame with only its blanks replaced, in its own types where they can hold the guesses."""
    filled = frame.copy()
    for place in np.flatnonzero(frame.isna().any()).tolist():
        own, is_blank = frame.iloc[:, place], frame.iloc[:, place].isna().to_numpy()
        values = own.to_numpy(dtype=object, copy=True)
        guessed = guesses.iloc[:, place].to_numpy(dtype=object)[is_blank]
        if pd.api.types.infer_dtype(values[~is_blank]) == "boolean" or own.dtype.kind == "b":
            guessed = np.array([x >= 0.5 for x in guessed], dtype=object)
        values[is_blank] = guessed
        column = pd.Series(values, index=frame.index).infer_objects()
        if isinstance(own.dtype, pd.CategoricalDtype):
            levels = own.cat.categories
            levels = levels.append(pd.Index(column.unique()).difference(levels))
            column = column.astype(pd.CategoricalDtype(levels, own.dtype.ordered))
        elif own.dtype.kind not in "iu" or (column == column.astype(np.int64)).all():
            # A column of NaN alone is of floats, even where the model has text.
            is_text = own.dtype.kind == "f" and not pd.api.types.is_numeric_dtype(column)
            column = column if is_text else column.astype(own.dtype)
        filled.isetitem(place, column.array)
    return filled
