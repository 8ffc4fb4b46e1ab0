"""Threads, signals, forks and other processes."""

import multiprocessing
import os
import pickle
import re
import runpy
import signal
import threading
from pathlib import Path

import numpy as np
import pytest
from harmonium import GRBM, RBM

pytestmark = pytest.mark.filterwarnings("ignore::harmonium.HarmoniumWarning")
ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize(
    "endless",
    [
        lambda model, X: model.set_params(n_iter=1, gibbs_steps=10**9).fit(X),
        lambda model, X: model.sample(10, steps=10**9),
        lambda model, X: model.likelihood(X, steps=10**9),
    ],
)
@pytest.mark.parametrize("kind", [RBM, GRBM])
def test_another_thread_runs_during_an_endless_call_and_interrupts_it(kind, endless, bits):
    model = kind(4, n_iter=2, random_state=0).fit(bits)
    before = model.transform(bits)
    # A shell's background jobs start with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        endless(model, bits)
    np.testing.assert_array_equal(kind(4, n_iter=2, random_state=0).fit_transform(bits), before)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_model_pickles_and_works_after_a_fork(bits):
    model = RBM(4, n_iter=2).fit(bits)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).components_, model.components_)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        parts = pool.map_async(model.transform, np.split(bits, 4)).get(timeout=120)
    np.testing.assert_array_equal(np.vstack(parts), model.transform(bits))


def test_verbose_prints_each_epoch(bits, capsys):
    RBM(4, n_iter=3, verbose=1).fit(bits)
    assert "[RBM] epoch 3: " in capsys.readouterr().out


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/file-format.md"])
def test_the_snippets_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    snippets = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert snippets
    exec("\n".join(snippets), {})


def test_the_dask_example(capsys):
    runpy.run_path(str(ROOT / "examples/dask_search.py"))["main"]()
    assert "(1797, " in capsys.readouterr().out
