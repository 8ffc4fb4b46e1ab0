"""The RBMs: estimators that are distributions over rows."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags, check_random_state

from . import _rows, _words
from ._base import Layered, Seed, seed_of
from ._native import Samples
from ._rows import Data


def as_data(found: Samples, description: dict[str, Any]) -> Data:
    """Drawn rows, in the form that the model was trained on."""
    _words.warn(found.warnings())
    rows, names, kinds = found.rows(), description["columns"], description["kinds"]
    if description["letters"]:
        return _rows.as_sequences(rows, description["letters"])
    if rows.shape[1] != description["inputs"] or not (
        names or any(isinstance(kind, dict) for kind in kinds)
    ):
        return rows
    if description["column_types"] and not kinds:
        kinds = ["number"] * rows.shape[1]
    return _rows.as_frame(rows, names or range(rows.shape[1]), kinds)


@dataclass(repr=False, eq=False)
class Generative(Layered):
    """What the four kinds of RBM share. All infer any NaN from the rest of its row."""

    _: KW_ONLY
    goal: str | None = None
    hidden_units: str | None = None
    sampler: str | None = None
    gibbs_steps: int | None = None
    chains: int | None = None
    temperatures: int | None = None
    momentum: float | None = None
    centred: bool | None = None
    sparsity: float | None = None
    sparsity_strength: float | None = None
    motif_penalty: float | None = None

    _row_estimator: ClassVar[str] = "auto"

    def partial_fit(self, X: Data, y: ArrayLike | None = None) -> Self:
        """Learn from some more rows, once each, whatever `n_iter` is.

        The first 2,000 rows settle the scaling and the columns' types. The model depends on the
        rows and their order, and not on how they are cut into pieces.
        """
        return self._partial_fit(X, y, None)

    def score_samples(self, X: Data, *, estimator: str | None = None) -> NDArray[np.float64]:
        """Each row's log-likelihood, in nats. The lowest are the outliers.

        `estimator` is "auto", "exact", "ais" or "pseudo". The last gives the pseudo-likelihood,
        which is quick, and is the default of `RBM` as it is of scikit-learn's `BernoulliRBM`.
        """
        return self._score(X, estimator or self._row_estimator, None, None)[1]

    def score(self, X: Data, y: ArrayLike | None = None) -> float:
        """The rows' mean log-likelihood, in nats, by which a grid search ranks models."""
        nats = self.likelihood(X)["log_likelihood_nats"]
        return -np.inf if nats is None else float(nats)

    def likelihood(
        self, X: Data, *, runs: int | None = None, steps: int | None = None
    ) -> dict[str, Any]:
        """The mean log-likelihood with its error, its estimate in reverse, and two baselines.

        The keys are those of the program's `score --json`. Unless the model is small enough for
        an exact sum, it anneals `runs` chains for so many `steps`.
        """
        return self._score(X, "auto", runs, steps)[0]

    def sample(
        self,
        n_samples: int = 100,
        *,
        given: Mapping[str | int, object] | None = None,
        steps: int | None = None,
        random_state: Seed = None,
    ) -> Data:
        """New rows: a frame if the columns have names, sequences for an alignment, else an array.

        `given` holds some columns, by name or by position from 0, at the values that it gives.
        """
        held = [
            (
                column if isinstance(column, str) else str(column + 1),
                str(int(x) if isinstance(x, bool) else x),
            )
            for column, x in (given or {}).items()
        ]
        seed = self._seed(random_state)
        found = self._model.sample(seed=seed, count=max(n_samples, 0), steps=steps, given=held)
        return as_data(found, self._state.description)

    def impute(
        self, X: Data, *, draw: bool = False, steps: int | None = None, random_state: Seed = None
    ) -> Data:
        """`X` with each NaN replaced by the best guess or, with `draw`, by a plausible value."""
        found = self._model.impute(self._rows(X), draw, steps, self._seed(random_state))
        if _rows.is_read(X):
            return as_data(found, self._state.description)
        _words.warn(found.warnings())
        if not isinstance(X, pd.DataFrame):
            return found.rows()
        kinds = self._state.description["kinds"]
        return _rows.completed(X, _rows.as_frame(found.rows(), list(X.columns), kinds))

    def couplings(self, X: Data) -> pd.DataFrame:
        """Every pair of columns `i` and `j`, from the most strongly coupled down.

        Columns count from 1, as residues do and as in the program's table.
        """
        return pd.DataFrame(self._model.couplings(self._rows(X)), columns=["i", "j", "score"])

    @property
    def intercept_visible_(self) -> NDArray[np.float64]:
        """The biases of the visible units, which hold the data once it is scaled or coded."""
        return self._state.tensor("visible_bias")

    def _score(
        self, X: Data, estimator: str, runs: int | None, steps: int | None
    ) -> tuple[dict[str, Any], NDArray[np.float64]]:
        # A row's score is not to change from call to call.
        seed = self._state.description["settings"]["seed"] or 0
        text, scores = self._model.score(self._rows(X), estimator, runs, steps, seed)
        summary = json.loads(text)
        _words.warn(summary["warnings"])
        return summary, scores


@dataclass(repr=False, eq=False)
class RBM(Generative):
    """A Bernoulli RBM, for bits, probabilities and grey pixels.

    It takes the place of scikit-learn's `BernoulliRBM`. Values outside 0 to 1 are scaled into that
    range. A parameter of None follows from the data.

    Parameters
    ----------
    n_components : int or sequence of int
        The hidden units. Several numbers make a stack.
    learning_rate, batch_size, n_iter : float, int, int
        The size of a step, the rows in each, and the passes over the data.
    verbose : int
        Whether to print each epoch's measures.
    random_state : int or RandomState
        The seed of every random choice.
    goal : {"features", "distribution"}
        Choose "distribution" to sample, score or impute. It takes minutes.
    device : {"auto", "flex", "wgpu"}
        Where to compute.

    The others are the settings that `harmonium train --help` explains, with `_` for `-`.
    """

    _: KW_ONLY
    scale: str | None = None
    mean_field: bool | None = None
    sample_inputs: bool | None = None
    image_shape: Sequence[int] | None = None

    _kind = "rbm"
    _row_estimator = "pseudo"

    def gibbs(self, v: Data) -> NDArray[Any]:
        """The rows after one step of Gibbs sampling: bools, unless the data was scaled."""
        model, start = self._model, self._rows(np.atleast_2d(v) if np.ndim(v) == 1 else v)
        if not hasattr(self, "random_state_"):
            self.random_state_ = check_random_state(self.random_state)
        rows = model.sample(seed=seed_of(self.random_state_), steps=1, start=start).rows()
        rows = rows[0] if np.ndim(v) == 1 else rows
        return rows.astype(bool) if np.isin(rows, [0, 1]).all() else rows

    @property
    def h_samples_(self) -> NDArray[np.float64]:
        """The hidden states of the chains, which persist between updates if `sampler="pcd"`."""
        return self._state.tensor("resume.layer1.chains")

    def _defaults(self, rows: int | None) -> dict[str, Any]:
        # Code for BernoulliRBM counts on small batches to make its few passes enough.
        if rows is None or not isinstance(self.n_iter, int) or self.goal == "distribution":
            return {}
        return {"batch": min(max(rows * self.n_iter // 6000, 10), 100)}


@dataclass(repr=False, eq=False)
class GRBM(Generative):
    """A Gaussian RBM, for measurements and photographs.

    Parameters
    ----------
    sigma : float
        The visible units' noise, as a share of the data's standard deviation.
    learn_sigma : bool
        Whether each column's noise is learned.
    image_shape : (height, width) or (height, width, channels)
        Takes each row as an image.
    patch_size, patch_count : int
        Trains on so many whitened square patches of the images.

    The others are those of `RBM`.
    """

    _: KW_ONLY
    scale: str | None = None
    sigma: float | None = None
    learn_sigma: bool | None = None
    image_shape: Sequence[int] | None = None
    patch_size: int | None = None
    patch_count: int | None = None

    _kind = "grbm"


@dataclass(repr=False, eq=False)
class MixedRBM(Generative):
    """An RBM of a table as it comes, with text, counts, skewed numbers and NaN.

    Its goal is a distribution, unless `goal` says otherwise. Drop any ids and free text first.

    Parameters
    ----------
    categorical, numeric : sequence of str or int
        Columns of numbers, by name or by position from 0, to take as categories or as quantities.
        Otherwise a few whole numbers are taken for categories.

    The others are those of `RBM` and `GRBM`.
    """

    _: KW_ONLY
    sigma: float | None = None
    learn_sigma: bool | None = None
    categorical: Sequence[str | int] | None = None
    numeric: Sequence[str | int] | None = None

    _kind = "mixed"


@dataclass(repr=False, eq=False)
class PottsRBM(Generative):
    """An RBM whose every column is a category: genotypes, ratings, or aligned sequences.

    Give an alignment as a list of strings, or as the path of its file.

    Parameters
    ----------
    reweight : float or "none"
        The identity above which sequences share one weight.

    The others are those of `RBM`.
    """

    _: KW_ONLY
    reweight: float | str | None = None

    _kind = "potts"

    def mutations(self, sequences: Data) -> pd.DataFrame:
        """Every single mutant of the first sequence, as in H26A, and its score: higher is fitter.

        `sequences` is a list of strings, a series that is indexed by their names, or a path.
        """
        return pd.DataFrame(
            self._model.mutations(self._rows(sequences)), columns=["mutant", "score"]
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags
