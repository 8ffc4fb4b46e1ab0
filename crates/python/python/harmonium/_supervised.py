"""The estimators that learn from labels."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, _safe_indexing, assert_all_finite
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from ._base import Estimator, Layered, Seed, class_names
from ._generative import as_data
from ._native import Model, Rows
from ._rows import Data


class Supervised(Estimator):
    """An estimator whose rows need labels."""

    _learns_labels = True

    def _labelled(self, rows: Rows, y: ArrayLike | None, classes: ArrayLike | None) -> Rows:
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None")
        labels = column_or_1d(y, warn=True)
        if pd.isna(labels).any():
            raise ValueError("Input y contains NaN or None: drop those rows, or use FineTuned")
        assert_all_finite(labels, input_name="y")
        check_classification_targets(labels)
        known = np.unique(labels if classes is None else classes)
        if len(known) < 2:
            raise ValueError(f"y has only one class, {known}, and at least two are needed")
        if self.__sklearn_is_fitted__() and not np.array_equal(known, self.classes_):
            raise ValueError(f"classes is {known}, and was {self.classes_}")
        if len(unknown := np.setdiff1d(labels, known)):
            raise ValueError(f"y has the labels {unknown}, which are not among the classes")
        self.classes_ = known
        names = np.array(class_names(known), dtype=object)
        return rows.described(labels=names[np.searchsorted(known, labels)].tolist())


class Probabilistic(ClassifierMixin, Supervised):
    """An estimator that classifies by itself."""

    def _predicts(self) -> bool:
        return True

    # A file's SVM takes the place of the model's own classifier, and gives no probabilities.
    @available_if(lambda self: not Estimator._predicts(self))
    def predict_proba(self, X: Data) -> NDArray[np.float64]:
        """Each row's probability of each class, in the order of `classes_`."""
        scores = self._class_scores(X).astype(np.float64)
        return np.asarray(scores / scores.sum(axis=1, keepdims=True))


@dataclass(repr=False, eq=False)
class SupervisedLayers(Supervised, Layered):
    """A kind of model that learns from labels."""

    _: KW_ONLY
    scale: str | None = None

    def partial_fit(self, X: Data, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn from some more rows, once each. The first call fixes the `classes`."""
        return self._partial_fit(X, y, classes)


@dataclass(repr=False, eq=False)
class DRBM(Probabilistic, SupervisedLayers):
    """A discriminative RBM: a classifier with probabilities, whose hidden units are features too.

    Parameters
    ----------
    objective : {"discriminative", "generative", "hybrid"}
        What training raises. The last two can also draw rows of a class.
    alpha : float
        The weight of the hybrid's generative part.
    representation : {"input", "marginal"}
        Whether the features leave the class out, or average over it.
    holdout : float
        The share of rows that choose the best epoch.

    The others are those of `RBM`.
    """

    _: KW_ONLY
    objective: str | None = None
    alpha: float | None = None
    representation: str | None = None

    _kind = "drbm"

    def sample(
        self,
        label: Any,
        n_samples: int = 100,
        *,
        steps: int | None = None,
        random_state: Seed = None,
    ) -> Data:
        """New rows of one class, from a generative or hybrid model."""
        model, classes = self._model, self.classes_.tolist()
        if label not in classes:
            raise ValueError(f"{label!r} is not among the classes {classes}")
        name = class_names(self.classes_)[classes.index(label)]
        found = model.sample(
            seed=self._seed(random_state), count=max(n_samples, 0), steps=steps, label=name
        )
        return as_data(found, self._state.description)


@dataclass(repr=False, eq=False)
class SSBE(SupervisedLayers):
    """A stochastic supervised binary encoder: features, any few of which predict the label.

    Parameters
    ----------
    subset_size : int
        How many features are to be enough.
    independence : float
        A penalty on how much the features depend on one another within a class. Try 0.5.

    The others are those of `RBM`.
    """

    _: KW_ONLY
    subset_size: int | None = None
    independence: float | None = None
    sparsity: float | None = None
    sparsity_strength: float | None = None

    _kind = "ssbe"


@dataclass(repr=False, eq=False)
class FineTuned(Probabilistic):
    """A classifier that starts from the layers of another model, and trains all of them.

    Parameters
    ----------
    stack : estimator
        An RBM of binary hidden units. A fitted one is taken as it is, so it can have learned from
        rows that have no label. An unfitted one is first fitted to `X`. Cloning unfits it, unless
        it is in scikit-learn's `FrozenEstimator`.
    dropout : float
        The share of units that each row leaves out at random.
    random_start : bool
        Takes only the stack's shape, which shows what its training was worth.

    The others are those of `RBM`.
    """

    stack: Estimator | None = None
    _: KW_ONLY
    dropout: float | None = None
    random_start: bool | None = None

    _kind = "mixed"

    def fit(
        self, X: Data, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Train the network on the rows whose label is not None or NaN."""
        start = self._start(X, y, sample_weight)
        if y is not None and np.ndim(labels := np.asarray(y)) == 1:
            known = np.flatnonzero(pd.notna(labels))
            if 0 < len(known) < len(labels):
                X, y = _safe_indexing(X, known), labels[known].tolist()
                sample_weight = None if sample_weight is None else np.asarray(sample_weight)[known]
        return self._train(start, X, y, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # A loaded network has no stack to ask, and the library then decides.
        tags.input_tags.allow_nan = getattr(self.stack, "_kind", "mixed") in {"mixed", "potts"}
        return tags

    def _start(self, X: Data, y: ArrayLike | None, weights: ArrayLike | None) -> Model:
        """The model of the stack, which is fitted to all the rows if it has not been."""
        stack = self.stack.estimator if isinstance(self.stack, FrozenEstimator) else self.stack
        if not isinstance(stack, Estimator):
            raise ValueError(f"stack must be a model such as RBM((500, 500)), not {stack!r}")
        if stack.__sklearn_is_fitted__():
            return stack._model
        fresh: Estimator = clone(stack)
        if fresh.random_state is None:
            fresh.random_state = self._seed()
        return fresh.fit(X, y, weights)._model
