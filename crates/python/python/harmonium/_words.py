"""The library's settings and messages, in Python's words."""

import inspect
import re
import warnings
from collections.abc import Iterable

#: The settings that scikit-learn has its own name for.
_RENAMED = {
    "hidden": "n_components",
    "rate": "learning_rate",
    "batch": "batch_size",
    "epochs": "n_iter",
    "seed": "random_state",
    "count": "n_samples",
    "weights": "sample_weight",
}
_ESTIMATORS = {
    "rbm": "RBM",
    "grbm": "GRBM",
    "mixed": "MixedRBM",
    "potts": "PottsRBM",
    "drbm": "DRBM",
    "ssbe": "SSBE",
}
#: Advice about reading files, which a frame's owner takes otherwise.
_ADVICE = {
    r"the value is blank, NA or infinite; .*": "the value is NaN, which only an RBM can infer",
    r"see `id` and `ignore`": "drop the column",
    r"`ignore` it( in training)?": "drop it",
    r"give `label-column` or `label-file`": "give y",
    r"more `hidden` units": "more `hidden`",
    r"^the (array|input): ": "X: ",
    r"\bthe (array|input) has": "X has",
}


class HarmoniumWarning(UserWarning):
    """A reason to doubt a result, or the data that it came from."""


def parameter(setting: str) -> str:
    """The parameter that stands for one of the library's settings."""
    return _RENAMED.get(setting, setting.replace("-", "_"))


def setting(name: str) -> str:
    """The setting that a parameter stands for."""
    return next((key for key, own in _RENAMED.items() if own == name), name.replace("_", "-"))


def spelt(message: str) -> str:
    """A message of the library's, which writes a setting as `rate` or `goal = distribution`."""

    def spell(match: re.Match[str]) -> str:
        name, value = match.groups()
        if value is None:
            return _ESTIMATORS.get(name, parameter(name))
        return f"{parameter(name)}={value if value.isdigit() else repr(value)}"

    for pattern, advice in _ADVICE.items():
        message = re.sub(pattern, advice, message)
    message = re.sub(r"^([a-z-]+)(?= must be| has no effect)", r"`\1`", message)
    return re.sub(r"`([a-z-]+)(?: = (\w+))?`", spell, message)


def warn(messages: Iterable[str]) -> None:
    """Raise each as a warning, from the line that called into this package."""
    for message in messages:
        modules = (found.frame.f_globals.get("__package__") or "" for found in inspect.stack(0))
        inside = (name.partition(".")[0] in {__package__, "sklearn"} for name in modules)
        level = next((depth for depth, is_in in enumerate(inside, 1) if not is_in), 1)
        warnings.warn(spelt(message), HarmoniumWarning, stacklevel=level)
