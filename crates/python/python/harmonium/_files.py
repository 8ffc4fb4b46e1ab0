"""Opening model files."""

import os
from typing import Any

import numpy as np

from . import _words
from ._base import Estimator
from ._fitted import Fitted
from ._generative import GRBM, RBM, MixedRBM, PottsRBM
from ._native import Model
from ._supervised import DRBM, SSBE, FineTuned

_KINDS: dict[str, type[Estimator]] = {
    "tuned": FineTuned,
    "drbm": DRBM,
    "ssbe": SSBE,
    "grbm": GRBM,
    "mixed": MixedRBM,
    "potts": PottsRBM,
    "rbm": RBM,
}


def load(path: str | os.PathLike[str], *, device: str | None = None) -> Any:
    """The fitted estimator of a model file, from `save` or from the program.

    Its parameters are the settings that it was trained with, defaults included. A file holds
    classes as text, so they come back as bools or whole numbers if they look like those.
    """
    fitted = Fitted(Model.load(path, device or "auto"), device or "auto")
    found = fitted.description
    # Plain RBMs fill the other places of a stack.
    kinds = {layer["kind"] for layer in found["layers"]}
    estimator = next((own for kind, own in _KINDS.items() if kind in kinds), RBM)(device=device)
    settings = {_words.parameter(key): value for key, value in found["settings"].items()}
    if len(settings["n_components"] or []) == 1:
        (settings["n_components"],) = settings["n_components"]
    estimator.set_params(
        **{name: settings[name] for name in estimator.get_params() if name in settings}
    )
    if classes := found["classes"]:
        are_whole = all(name.lstrip("-").isdecimal() and str(int(name)) == name for name in classes)
        estimator.classes_ = np.unique([int(name) for name in classes] if are_whole else classes)
        if classes == ["False", "True"]:
            estimator.classes_ = np.array([False, True])
    estimator._fitted = fitted
    estimator._take_columns()
    return estimator
