"""What every estimator has: its parameters, its training, and its features."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import _check_sample_weight, column_or_1d, validate_data

from . import _native, _rows, _words
from ._fitted import Fitted
from ._native import Model, Rows
from ._results import Report
from ._rows import Data

Seed = int | np.random.RandomState | None

#: The parameters that are not settings of training.
_NOT_SETTINGS = {"verbose", "random_state", "device", "stack", "image_shape"}
#: Those that say how the data is read.
_READING = ["categorical", "numeric", "reweight"]


def seed_of(random_state: Seed) -> int:
    """A whole number as it is, so that it is the program's seed too, or else a draw."""
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))


@dataclass(repr=False, eq=False)
class Estimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """The parameters and methods that all share. A parameter of None follows from the data."""

    _: KW_ONLY
    learning_rate: float | None = None
    batch_size: int | None = None
    n_iter: int | None = None
    verbose: int = 0
    random_state: Seed = None
    schedule: str | None = None
    weight_decay: float | None = None
    holdout: float | None = None
    contiguous: bool | None = None
    keep: str | None = None
    patience: int | str | None = None
    device: str | None = None

    _kind: ClassVar[str]
    _learns_labels: ClassVar[bool] = False

    def fit(
        self, X: Data, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Train a new model.

        `X` is an array, a sparse matrix, a frame, a list of aligned sequences or a file's path.
        A whole-number `sample_weight` counts as that many copies of its row.
        """
        return self._train(self._kind, X, y, sample_weight)

    def transform(self, X: Data) -> NDArray[np.floating[Any]]:
        """Each row's features: its hidden units' probabilities, or the means of real ones."""
        features = self._model.encode(self._rows(X))
        is_double = getattr(X, "dtype", None) == np.float64
        return features.astype(np.float64) if is_double else features

    @available_if(lambda self: self._predicts())
    def predict(self, X: Data) -> NDArray[Any]:
        """Each row's class."""
        winners = self._class_scores(X).argmax(axis=1)
        return np.asarray(self.classes_[winners])

    def profile(
        self, X: Data, y: ArrayLike, *, max_size: int | None = None, draws: int | None = None
    ) -> pd.DataFrame:
        """How the information about `y` is spread over the hidden units, in bits.

        There is a row for each size `n` of a random subset of units. `attrs` has a `summary` in
        words, and the `separation` of the classes.
        """
        rows = self._rows(X).described(labels=[str(label) for label in column_or_1d(y)])
        text, summary, warning = self._model.profile(rows, max_size, draws, self._seed())
        _words.warn([warning] if warning else [])
        found = json.loads(text)
        table = pd.DataFrame(found.pop("profile")).set_index("n")
        table.attrs = {**found, "summary": summary}
        return table

    def report(self, X: Data = None, y: ArrayLike | None = None) -> Report:
        """A page that shows what the model learned. Rows add measures, and labels a profile."""
        rows = None if X is None else self._rows(X)
        if rows is not None and y is not None:
            rows = rows.described(labels=[str(label) for label in column_or_1d(y)])
        return Report(*self._model.report(rows))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file, which `harmonium.load` and the program open."""
        self._model.save(path)

    @property
    def components_(self) -> NDArray[np.float64]:
        """The bottom layer's weights, of shape (units, inputs), in the units of the data."""
        return self._state.affine()[0]

    @property
    def intercept_hidden_(self) -> NDArray[np.float64]:
        """The biases that go with `components_`."""
        return self._state.affine()[1]

    @property
    def history_(self) -> pd.DataFrame:
        """What was measured after each epoch of each layer."""
        layers = enumerate(self._state.description["layers"], 1)
        epochs = [{"layer": at, **epoch} for at, layer in layers for epoch in layer["epochs"]]
        return pd.DataFrame(epochs)

    @property
    def n_iter_(self) -> int:
        """The epochs that the top layer was trained for."""
        return len(self._state.description["layers"][-1]["epochs"])

    def __sklearn_is_fitted__(self) -> bool:
        return "_fitted" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = not self._learns_labels
        tags.target_tags.required = self._learns_labels
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _state(self) -> Fitted:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")
        return self._fitted

    @property
    def _model(self) -> Model:
        return self._state.model

    @property
    def _n_features_out(self) -> int:
        return int(self._state.description["features"])

    def _train(
        self, start: str | Model, X: Data, y: ArrayLike | None, sample_weight: ArrayLike | None
    ) -> Self:
        """Train a model of a kind, or fine-tune one."""
        self.__dict__.pop("_fitted", None)
        rows = self._labelled(self._rows(X, reset=True), y, None)
        if sample_weight is not None:
            weights = _check_sample_weight(sample_weight, np.empty((len(rows), 0)))
            rows = rows.described(weights=weights.tolist())
        settings = self._settings(len(rows))
        model = _native.train(start, settings, self.device or "auto", rows, self._listener())
        self._fitted: Fitted = Fitted(model, self.device or "auto")
        if _rows.is_read(X):
            self._take_columns()
        return self

    def _take_columns(self) -> None:
        """Learn the columns from the model, when there was no array or frame to learn them from."""
        self.n_features_in_: int = self._state.description["inputs"]
        self.__dict__.pop("feature_names_in_", None)
        if columns := self._state.description["columns"]:
            self.feature_names_in_ = np.array(columns, dtype=object)

    def _seed(self, random_state: Seed = None) -> int:
        return seed_of(self.random_state if random_state is None else random_state)

    def _settings(self, rows: int | None) -> str:
        """The settings as JSON, for so many rows, or for pieces."""
        given = {
            name: value
            for name, value in self.get_params(deep=False).items()
            if value is not None and name not in _NOT_SETTINGS and name not in _READING
        }
        if rows is None:
            given.pop("n_iter", None)
            if given.get("holdout") == 0:
                del given["holdout"]
        settings = {"seed": self._seed(), **self._defaults(rows)}
        for name, value in given.items():
            if isinstance(value, float) and not np.isfinite(value):
                raise ValueError(f"{name} must be a number, not {value}")
            settings[_words.setting(name)] = np.asarray(value).tolist()
        return json.dumps(settings, default=repr)

    def _defaults(self, rows: int | None) -> dict[str, Any]:
        """The settings whose defaults are not the library's."""
        return {}

    def _rows(self, X: Data, reset: bool = False) -> Rows:
        """`X` as the library's rows: those to be trained on, or those for the trained model."""
        model = None if reset else self._model
        if _rows.is_read(X):
            given = {name: getattr(self, name, None) for name in _READING if reset}
            options = {name: value for name, value in given.items() if value is not None}
            rows = _rows.read(X, options, self._kind, model)
        else:
            rows = self._in_memory(X, reset)
        rows = self._as_images(rows)
        _words.warn(model.doubts(rows) if model else rows.warnings())
        return rows

    def _as_images(self, rows: Rows) -> Rows:
        """The rows with the estimator's `image_shape`, if it has one."""
        shape = getattr(self, "image_shape", None)
        return rows.described(image_shape="x".join(map(str, shape))) if shape else rows

    def _in_memory(self, X: Data, reset: bool) -> Rows:
        # Of two faults, the one to report is a frame's wrong names, but an array's wrong shape.
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, reset=reset, skip_check_array=True)
        rows = _rows.in_memory(X, self, self.__sklearn_tags__().input_tags.allow_nan)
        if not isinstance(X, pd.DataFrame):
            validate_data(self, X, reset=reset, skip_check_array=True)
        names = ["categorical", "numeric"]
        kinds = [
            pair for kind in names for pair in _rows.declared(X, kind, getattr(self, kind, None))
        ]
        return rows.described(kinds=kinds) if kinds else rows

    def _labelled(self, rows: Rows, y: ArrayLike | None, classes: ArrayLike | None) -> Rows:
        """The rows with their labels, if the model learns from those."""
        return rows

    def _listener(self) -> Callable[[str, str], None]:
        """What passes on the warnings of training and, if verbose, its progress."""

        def listen(kind: str, text: str) -> None:
            if kind == "warning":
                _words.warn([text])
            elif self.verbose:
                if kind == "epoch":
                    measures = json.loads(text)
                    text = f"epoch {measures.pop('epoch')}: " + ", ".join(
                        f"{key} {x:.5g}" for key, x in measures.items() if key != "swap_rates"
                    )
                print(f"[{type(self).__name__}] {_words.spelt(text)}", flush=True)

        return listen

    def _predicts(self) -> bool:
        """Whether it has a classifier, as a file from the program's `classify` does."""
        return self.__sklearn_is_fitted__() and self._state.description["svm"] is not None

    def _class_scores(self, X: Data) -> NDArray[np.float32]:
        """The score of each class, in the order of `classes_`."""
        scores, own = self._model.class_scores(self._rows(X)), self._state.description["classes"]
        self.classes_: NDArray[Any]
        return scores[:, [own.index(name) for name in class_names(self.classes_)]]


def class_names(classes: ArrayLike) -> list[str]:
    """What the library calls each class."""
    names = _native.class_names([str(label) for label in np.asarray(classes)])
    if len(set(names)) < len(names):
        raise ValueError(f"the classes {classes!r} include two spellings of one number")
    return names


@dataclass(repr=False, eq=False)
class Layered(Estimator):
    """An estimator that trains its own layers, and so can do that in pieces."""

    n_components: int | Sequence[int] | None = None
    _: KW_ONLY
    weight_scale: float | None = None
    theta: float | None = None

    def _partial_fit(self, X: Data, y: ArrayLike | None, classes: ArrayLike | None) -> Self:
        device, is_first = self.device or "auto", not self.__sklearn_is_fitted__()
        if _rows.is_read(X):
            raise ValueError("partial_fit takes an array, a sparse matrix or a frame")
        rows = self._as_images(self._in_memory(X, reset=is_first))
        if classes is None and self._learns_labels and not is_first:
            classes = self.classes_
        rows = self._labelled(rows, y, classes)
        if is_first:
            names = class_names(self.classes_) if self._learns_labels else None
            pieces = _native.Pieces(self._kind, self._settings(None), device, names)
        else:
            pieces = self._fitted.pieces()
        pieces, warning = pieces.after(rows)
        self._fitted = Fitted(pieces, device)
        _words.warn([warning] if warning else [])
        return self
