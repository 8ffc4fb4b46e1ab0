#!/usr/bin/env python3
"""The hot jobs in PyTorch, and an RBM epoch in scikit-learn. Prints one line of JSON.

Each job is written as a careful user would: in place, fused where PyTorch offers it, in f32, with
the data already on the device. Only the run after a warm-up is timed.
"""
import argparse
import gzip
import json
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

Job = tuple[int, Callable[[], object]]  # The number of items, and the work.


def read_idx(options: argparse.Namespace, name: str, header: int) -> Tensor:
    content = gzip.decompress((options.mnist / f"train-{name}-ubyte.gz").read_bytes())
    return torch.from_numpy(np.frombuffer(content[header:], np.uint8).copy()).to(options.device)


def pixels(options: argparse.Namespace) -> Tensor:
    return read_idx(options, "images-idx3", 16).reshape(-1, 784) / 255


def toss(chances: Tensor) -> Tensor:
    return torch.rand_like(chances).lt_(chances)


def persistent(rows: Tensor, units: int, options: argparse.Namespace, rate: float, draw: Callable[[Tensor], Tensor]) -> Job:
    """An epoch of PCD. `draw` turns the visible units' input into a sample."""
    weight = 0.01 * torch.randn(rows.shape[1], units, device=rows.device)
    visible_bias, hidden_bias = weight.new_zeros(rows.shape[1]), weight.new_zeros(units)
    batch = options.batch
    step = rate / batch

    def epoch() -> None:
        chains = weight.new_zeros(batch, units)
        for chosen in torch.randperm(len(rows), device=rows.device).split(batch):
            real = rows[chosen]
            dreamt = draw(torch.addmm(visible_bias, chains, weight.T))
            for _ in range(options.gibbs_steps - 1):
                chains = toss(torch.addmm(hidden_bias, dreamt, weight).sigmoid_())
                dreamt = draw(torch.addmm(visible_bias, chains, weight.T))
            up, down = (torch.addmm(hidden_bias, side, weight).sigmoid_() for side in (real, dreamt))
            weight.addmm_(real.T, up, alpha=step).addmm_(dreamt.T, down, alpha=-step)
            visible_bias.add_((real - dreamt).sum(0), alpha=step)
            hidden_bias.add_((up - down).sum(0), alpha=step)
            chains = toss(down)

    return len(rows), epoch


def rbm(options: argparse.Namespace) -> Job:
    return persistent(pixels(options), options.hidden or 500, options, 0.01, lambda x: toss(x.sigmoid_()))


def grbm(options: argparse.Namespace) -> Job:
    patches = torch.randn(100_000, 108, device=options.device)
    return persistent(patches, options.hidden or 1600, options, 0.003, lambda x: x.add_(torch.randn_like(x)))


def features(options: argparse.Namespace) -> Job:
    images = 255 * torch.rand(2000, 3, 32, 32, device=options.device)
    filters = 0.1 * torch.randn(108, options.hidden or 1600, device=options.device)
    threshold = torch.full_like(filters[0], -0.25)
    side = torch.arange(27, device=options.device) // 14
    quadrant = (2 * side[:, None] + side).flatten()
    pooling = (quadrant == torch.arange(4, device=options.device)[:, None]).float()

    def extract() -> None:
        # Two images at a time keep the responses in a CPU's cache.
        for some in images.split(2 if options.device == "cpu" else 500):
            patches = some.unfold(2, 6, 1).unfold(3, 6, 1).movedim(1, 3).reshape(-1, 108)
            patches = (patches - patches.mean(1, True)) / (patches.var(1, keepdim=True) + 10).sqrt()
            pooling.matmul(torch.addmm(threshold, patches, filters).relu_().unflatten(0, (-1, 729)))

    return len(images), extract


def trained(options: argparse.Namespace) -> list[Tensor]:
    from safetensors.torch import load_file

    tensors = load_file(options.model, options.device)
    return [tensors[name] for name in ("weight", "visible_bias", "hidden_bias")]


def gibbs(options: argparse.Namespace) -> Job:
    weight, visible_bias, hidden_bias = trained(options)

    def sweeps() -> None:
        visible = toss(visible_bias.sigmoid().expand(options.batch, -1).contiguous())
        for _ in range(500):
            hidden = toss(torch.addmm(hidden_bias, visible, weight).sigmoid_())
            visible = toss(torch.addmm(visible_bias, hidden, weight.T).sigmoid_())

    return 500 * options.batch, sweeps


def ais(options: argparse.Namespace) -> Job:
    weight, visible_bias, hidden_bias = trained(options)

    def anneal() -> None:
        visible = toss(visible_bias.sigmoid().expand(options.batch, -1).contiguous())
        log_weights = weight.new_zeros(options.batch)
        for step in range(1000):
            before, beta = step / 1000, (step + 1) / 1000
            field = torch.addmm(hidden_bias, visible, weight)
            log_weights += (softplus(field * beta) - softplus(field * before)).sum(1)
            hidden = toss(field.mul_(beta).sigmoid_())
            visible = toss(torch.addmm(visible_bias, hidden, weight.T, alpha=beta).sigmoid_())

    return 1000, anneal


def profile(options: argparse.Namespace) -> Job:
    chances = pixels(options).clamp(1e-4, 1 - 1e-4).T.contiguous()
    logs = torch.stack([torch.log1p(-chances), torch.log(chances)])
    is_odd = (read_idx(options, "labels-idx1", 8) % 2).float()

    def draws() -> None:
        for source in np.random.randint(len(is_odd), size=50).tolist():
            units = torch.randperm(784, device=options.device)[:128]
            odd = logs[toss(chances[units, source]).long(), units].cumsum(0).softmax(1) @ is_odd
            torch.special.entr(odd).add_(torch.special.entr(1 - odd))

    return 50 * 128, draws


def sklearn(options: argparse.Namespace) -> Job:
    from sklearn.neural_network import BernoulliRBM

    rows = pixels(options).numpy()
    model = BernoulliRBM(options.hidden or 500, learning_rate=0.01, batch_size=options.batch, n_iter=1)
    return len(rows), lambda: model.fit(rows)


def main() -> None:
    jobs = {job.__name__: job for job in (rbm, grbm, features, gibbs, ais, profile, sklearn)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--job", choices=jobs, required=True)
    parser.add_argument("--mnist", type=Path, required=True, help="the folder of MNIST's .gz files")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--batch", type=int, default=100)
    parser.add_argument("--hidden", type=int)
    parser.add_argument("--gibbs-steps", type=int, default=1)
    parser.add_argument("--model", help="the file of a trained RBM")
    options = parser.parse_args()

    torch.set_flush_denormal(True)
    items, work = jobs[options.job](options)
    for _ in range(2):
        start = time.perf_counter()
        work()
        if options.device != "cpu":
            torch.cuda.synchronize()
        seconds = time.perf_counter() - start
    print(json.dumps({"job": options.job, "per_second": items / seconds}))


if __name__ == "__main__":
    main()
