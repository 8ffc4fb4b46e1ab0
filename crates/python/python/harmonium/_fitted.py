"""A trained model, as an estimator holds it."""

import json
from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ._native import Model, Pieces


class Fitted:
    """A model, or the pieces from which one is made when it is needed. It pickles as its file."""

    def __init__(self, source: Model | Pieces, device: str) -> None:
        self._source, self._device = source, device

    @classmethod
    def opened(cls, content: bytes, device: str) -> Self:
        """The model of a file's content."""
        return cls(Model(content, device), device)

    def __reduce__(self) -> tuple[Callable[[bytes, str], Self], tuple[bytes, str]]:
        return self.opened, (self.model.content(), self._device)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @cached_property
    def model(self) -> Model:
        """The model as it stands."""
        return self._source.model() if isinstance(self._source, Pieces) else self._source

    @cached_property
    def description(self) -> dict[str, Any]:
        """Its shapes, settings and history."""
        return dict(json.loads(self.model.describe()))

    def pieces(self) -> Pieces:
        """What further rows are to be given to."""
        return self._source if isinstance(self._source, Pieces) else Pieces.resume(self._source)

    def tensor(self, name: str) -> NDArray[np.float64]:
        """A tensor of the model file."""
        if (found := self.model.tensor(name)) is None:
            raise AttributeError(f"this model has no {name}")
        is_double, shape, content = found
        return np.frombuffer(content, "<f8" if is_double else "<f4").reshape(shape).astype(float)

    def affine(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The bottom layer's weights and hidden biases, with any scaling and sigma folded in."""
        weights, biases = self.tensor("weight").T, self.tensor("hidden_bias")
        if self.model.tensor("visible_log_sigma"):
            weights = weights / np.exp(self.tensor("visible_log_sigma"))
        is_coded = self.description["column_types"] or self.model.tensor("whitening.mean")
        if not is_coded:
            weights = weights * self.tensor("scaling.factor")
            biases = biases - weights @ self.tensor("scaling.offset")
        # They are copies, so a change to them would do nothing.
        weights.flags.writeable = biases.flags.writeable = False
        return weights, biases
