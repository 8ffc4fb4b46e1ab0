"""Pages, and the verdict on generated rows."""

import html
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import _native, _rows
from ._rows import Data


@dataclass(frozen=True)
class Report:
    """A self-contained page, which a notebook shows inline."""

    #: The sentences that open the page.
    findings: list[str]
    html: str = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to a file."""
        Path(path).write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        # A frame keeps the page's style out of the notebook's.
        style = "width:100%;height:45em;border:0"
        return f'<iframe sandbox srcdoc="{html.escape(self.html)}" style="{style}"></iframe>'


@dataclass(frozen=True)
class Comparison:
    """Whether generated rows are like the data. A notebook shows its report."""

    #: Whether they pass every measure, and are not copies.
    passes: bool
    #: The same in words, with the reasons.
    verdict: str
    #: The measures, by the keys of the program's `compare --json`.
    measures: dict[str, Any] = field(repr=False)
    report: Report = field(repr=False)

    def _repr_html_(self) -> str:
        return self.report._repr_html_()


def compare(X: Data, samples: Data, *, device: str | None = None) -> Comparison:
    """Judge generated rows, from any model, beside the real rows `X`."""
    sides = [
        _rows.read(side, {}, "mixed", None) if _rows.is_read(side) else _rows.in_memory(side)
        for side in (X, samples)
    ]
    text, page = _native.compare(sides[0], sides[1], device or "auto")
    measures = json.loads(text)
    passes, verdict = measures.pop("passes"), measures.pop("verdict")
    return Comparison(passes, verdict, measures, Report([verdict], page))
