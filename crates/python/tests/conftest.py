"""Data that the tests share."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def bits():
    """Rows that copy one of two coins into each of eight columns, with a little noise."""
    random = np.random.default_rng(0)
    coins = np.tile(random.random((600, 2)) < 0.5, 4)
    return (coins ^ (random.random(coins.shape) < 0.05)).astype(np.uint8)


@pytest.fixture
def table():
    """A frame of several types, whose columns all follow the tree."""
    random = np.random.default_rng(0)
    tree = random.integers(3, size=300)
    return pd.DataFrame(
        {
            "tree": np.array(["oak", "elm", "ash"])[tree],
            "height": np.round(10.0 * tree + random.random(300) + 5, 2),
            "soil": pd.Categorical(np.array(["clay", "sand", "loam"])[tree]),
            "sick": np.array(["no", "yes", "no"])[tree],
            "nests": pd.array(tree * 2, dtype="Int64"),
        }
    )


@pytest.fixture
def program(tmp_path):
    """Runs the package's program in the test's folder."""

    def run(line):
        command = [sys.executable, "-m", "harmonium", *line.split()]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
