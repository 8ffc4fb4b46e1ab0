"""Times `RBM.fit` beside scikit-learn's `BernoulliRBM` and the program, by turns.

python benches/estimators.py "$(harmonium fetch mnist)"
"""

import gzip
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
from harmonium import RBM
from sklearn.neural_network import BernoulliRBM

ROUNDS = 3


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def compare(X: np.ndarray, folder: Path, batch: int, epochs: int) -> None:
    shared = {"n_components": 256, "learning_rate": 0.05, "batch_size": batch, "n_iter": epochs}
    line = f"train rbm x.npy --hidden 256 --rate 0.05 --batch {batch} --epochs {epochs}"
    command = ["harmonium", *line.split(), "--force", "--quiet", "--out", "model"]
    jobs: list[Callable[[], object]] = [
        lambda: RBM(**shared).fit(X),
        lambda: BernoulliRBM(**shared).fit(X),
        lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True),
    ]
    rounds = [[seconds(job) for job in jobs] for _ in range(ROUNDS)]
    ours, theirs, program = (median(times) for times in zip(*rounds, strict=True))
    print(
        f"batch {batch}, {epochs} epochs: RBM {ours:.1f} s; BernoulliRBM {theirs / ours:.2f} times "
        f"as long; the program {program / ours:.2f} times as long"
    )


def main() -> None:
    content = next(Path(sys.argv[1]).glob("train-images*")).read_bytes()
    content = gzip.decompress(content) if content[:2] == b"\x1f\x8b" else content
    X = np.frombuffer(content, np.uint8, offset=16).reshape(-1, 784).astype(np.float32) / 255
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder) / "x.npy", X)
        compare(X, Path(folder), batch=10, epochs=2)
        compare(X, Path(folder), batch=100, epochs=5)


if __name__ == "__main__":
    main()
