"""Searches settings, and then encodes rows block by block, on a Dask cluster.

    pip install "dask[array,distributed]"
    python examples/dask_search.py

For many machines, give `Client` your scheduler's address, and install harmonium on each worker.
"""

import dask.array as da
import joblib
import numpy as np
from dask.distributed import Client
from harmonium import RBM
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV


def main() -> None:
    bits = (load_digits().data > 7).astype(np.uint8)
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
        # An RBM's score is the log-likelihood of the held-out fold, so no labels are needed.
        grid = {"n_components": [8, 16], "learning_rate": [0.02, 0.1]}
        search = GridSearchCV(RBM(sampler="pcd", n_iter=20, random_state=0), grid, cv=3)
        with joblib.parallel_config(backend="dask"):
            best = search.fit(bits).best_estimator_

        blocks = da.from_array(bits, chunks=(500, -1))
        chunks = (blocks.chunks[0], best.n_components)
        features = blocks.map_blocks(best.transform, chunks=chunks, meta=np.empty((0, 0), "f4"))
        print(search.best_params_, features.compute().shape)


if __name__ == "__main__":
    main()
