#!/usr/bin/env python3
"""Times harmonium and its peers by turns, and prints the median ratios as a table.

Needs torch, numpy and scikit-learn, and MNIST's folder, which `harmonium fetch mnist` prints.
"""
import argparse
import json
import subprocess
import sys
from pathlib import Path
from statistics import median

HERE = Path(__file__).parent
CPU_JOBS = ["rbm", "rbm --batch 10", "grbm", "features", "ais", "profile", "sklearn"]
GPU_JOBS = ["rbm", "rbm --batch 2000 --hidden 4096", "grbm", "features", "ais", "profile"]


def build(gpu: bool) -> str:
    command = ["cargo", "bench", "--bench", "jobs", "--no-run", "--message-format", "json"]
    output = subprocess.check_output(command + ["--features", "wgpu"] * gpu, cwd=HERE, text=True)
    messages = map(json.loads, output.splitlines())
    return next(m["executable"] for m in messages if m.get("target", {}).get("name") == "jobs")


def per_second(program: list[str], job: str, mnist: Path, device: str) -> float:
    command = [*program, "--job", *job.split(), "--mnist", str(mnist), "--device", device]
    return json.loads(subprocess.check_output(command))["per_second"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mnist", type=Path)
    parser.add_argument("--gpu", action="store_true", help="compare wgpu with CUDA")
    parser.add_argument("--pairs", type=int, default=5)
    parser.add_argument("--jobs", nargs="+", help="only these jobs")
    parser.add_argument("--program", help="a build of benches/jobs.rs, to use in place of a new one")
    options = parser.parse_args()
    ours, peer = [options.program or build(options.gpu)], [sys.executable, str(HERE / "peers.py")]
    devices = ("wgpu", "cuda") if options.gpu else ("flex", "cpu")

    print("| Job | harmonium, items/s | Peer, items/s | Ratio | Range |\n| --- | --- | --- | --- | --- |")
    for job in options.jobs or (GPU_JOBS if options.gpu else CPU_JOBS):
        sides = [(ours, job.replace("sklearn", "rbm"), devices[0]), (peer, job, devices[1])]
        pairs = [
            [per_second(program, name, options.mnist, device) for program, name, device in sides]
            for _ in range(options.pairs)
        ]
        ratios = [own / theirs for own, theirs in pairs]
        own, theirs = (median(side) for side in zip(*pairs))
        spread = f"{min(ratios):.2f}–{max(ratios):.2f}"
        print(f"| `{job}` | {own:,.0f} | {theirs:,.0f} | {median(ratios):.2f} | {spread} |", flush=True)


if __name__ == "__main__":
    main()
