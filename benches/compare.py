#!/usr/bin/env python3
"""Times harmonium and its peers by turns, and prints the median ratios as a table.

Needs torch, numpy, safetensors and scikit-learn; MNIST's folder, which `harmonium fetch mnist` prints;
and an RBM of MNIST, whose chains the jobs `gibbs` and `ais` run.
"""
import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import median

HERE = Path(__file__).parent
JOBS = ["gibbs", "ais", "rbm --gibbs-steps 10", "rbm", "grbm", "features", "profile"]
CPU_JOBS = [*JOBS, "rbm --batch 10", "sklearn"]
# The peer of `product`, our own matrix product, is Burn's.
SHAPES = ["--batch 100 --hidden 500", "--batch 256 --hidden 256", "--batch 2000 --hidden 4096"]
GPU_JOBS = [*JOBS, "rbm --batch 2000 --hidden 4096", *(f"product {shape}" for shape in SHAPES)]


def build(gpu: bool) -> str:
    command = ["cargo", "bench", "--bench", "jobs", "--no-run", "--message-format", "json"]
    output = subprocess.check_output(command + ["--features", "wgpu"] * gpu, cwd=HERE, text=True)
    messages = map(json.loads, output.splitlines())
    return next(m["executable"] for m in messages if m.get("target", {}).get("name") == "jobs")


def per_second(program: list[str], job: str, device: str, options: argparse.Namespace) -> float:
    files = ["--mnist", str(options.mnist), "--model", str(options.model)]
    command = [*program, "--job", *job.split(), *files, "--device", device]
    return json.loads(subprocess.check_output(command))["per_second"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mnist", type=Path)
    parser.add_argument("model", type=Path)
    parser.add_argument("--avx2", action="store_true", help="hold both sides to AVX2")
    parser.add_argument("--gpu", action="store_true", help="compare wgpu with CUDA")
    parser.add_argument("--pairs", type=int, default=5)
    parser.add_argument("--jobs", nargs="+", help="only these jobs")
    parser.add_argument("--program", help="a build of benches/jobs.rs, to use in place of a new one")
    options = parser.parse_args()
    ours, peer = [options.program or build(options.gpu)], [sys.executable, str(HERE / "peers.py")]
    devices = ("wgpu", "cuda") if options.gpu else ("flex", "cpu")
    if options.avx2:
        ours += ["--vectors", "avx2"]
        os.environ.update(ATEN_CPU_CAPABILITY="avx2", MKL_ENABLE_INSTRUCTIONS="AVX2")

    print("| Job | harmonium, items/s | Peer, items/s | Ratio | Range |\n| --- | --- | --- | --- | --- |")
    for job in options.jobs or (GPU_JOBS if options.gpu else CPU_JOBS):
        sides = [(ours, job.replace("sklearn", "rbm"), devices[0]), (peer, job, devices[1])]
        if job.startswith("product"):
            sides[1] = (ours, f"burn-{job}", devices[0])
        pairs = [
            [per_second(program, name, device, options) for program, name, device in sides]
            for _ in range(options.pairs)
        ]
        ratios = [own / theirs for own, theirs in pairs]
        own, theirs = (median(side) for side in zip(*pairs))
        spread = f"{min(ratios):.2f}–{max(ratios):.2f}"
        print(f"| `{job}` | {own:,.0f} | {theirs:,.0f} | {median(ratios):.2f} | {spread} |", flush=True)


if __name__ == "__main__":
    main()
