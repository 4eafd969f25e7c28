"""Races between cutwise and a peer: in turn, on the same data, as ratios of best times."""

import os
import subprocess
import sys
import time
import tracemalloc

import numpy as np


def draw(rows, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.random(rows) < 0.3
    return labels, rng.normal(size=rows) + labels


def race(runners, rounds):
    """Each runner's answer and its best time."""
    answers, times = {}, dict.fromkeys(runners, np.inf)
    for _ in range(rounds):
        for name, runner in runners.items():
            start = time.perf_counter()
            answers[name] = runner()
            times[name] = min(times[name], time.perf_counter() - start)
    return answers, times


def peak_bytes(runner):
    tracemalloc.start()
    runner()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def header(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def process(*command):
    """What a program prints, and its peak memory in MB. A small parent starts it, so that none is inherited."""
    parent = (
        "import os, sys; _, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0); "
        "print(usage.ru_maxrss); sys.exit(bool(status))"
    )
    arguments = [sys.executable, "-S", "-c", parent, sys.executable, *map(str, command)]
    # As after an installation, the modules are compiled once and not in every round.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    finished = subprocess.run(arguments, capture_output=True, text=True, check=True, env=environment)
    *output, peak = finished.stdout.splitlines()
    return "\n".join(output), int(peak) / (1e6 if sys.platform == "darwin" else 1e3)


def versus(name, ours, peer, theirs, rounds=3):
    """Print a row for two calls, and give their answers."""
    answers, times = race({"ours": ours, "theirs": theirs}, rounds)
    row(
        name,
        f"{1000 * times['ours']:,.{3 if times['ours'] < 0.001 else 1 if times['ours'] < 0.1 else 0}f}",
        peer,
        f"{times['theirs'] / times['ours']:.3g}x",
    )
    return answers.values()
