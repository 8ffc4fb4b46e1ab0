"""Restricted Boltzmann machines as scikit-learn estimators.

>>> from sklearn.datasets import load_digits
>>> from harmonium import RBM
>>> RBM(50, n_iter=5, random_state=0).fit_transform(load_digits().data).shape
(1797, 50)
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._native import VERSION as __version__

if TYPE_CHECKING:
    from ._files import load
    from ._generative import GRBM, RBM, MixedRBM, PottsRBM
    from ._results import Comparison, Report, compare
    from ._supervised import DRBM, SSBE, FineTuned
    from ._words import HarmoniumWarning
else:
    # The program starts from this package too, and is not to wait for scikit-learn.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'harmonium' has no attribute {name!r}")
        homes = (import_module(home, __name__) for home in ["._words", "._results", "._files"])
        return next(getattr(home, name) for home in homes if hasattr(home, name))

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "DRBM",
    "GRBM",
    "RBM",
    "SSBE",
    "Comparison",
    "FineTuned",
    "HarmoniumWarning",
    "MixedRBM",
    "PottsRBM",
    "Report",
    "__version__",
    "compare",
    "load",
]
