"""cutwise against its peers: interleaved on the same data, with the answers checked, as ratios of best times.

Run it as `python benchmarks/speed.py [part ...]`, with the `peers` dependency group installed. Public calls are
timed, validation included.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import polars as pl
import polars_ds
import rapidstats.metrics
import scors
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import auc, roc_curve
from sklearn.model_selection import TunedThresholdClassifierCV

import cutwise
from cutwise.sklearn import CutoffClassifier

SCRIPT = """
import sys, pandas, sklearn.metrics
path, label, score = sys.argv[1:]
frame = (pandas.read_csv if path.endswith("csv") else pandas.read_parquet)(path)
fpr, tpr, cutoffs = sklearn.metrics.roc_curve(frame[label], frame[score], drop_intermediate=False)
print(tpr[abs(tpr - (1 - fpr)).argmin()])
"""
ALWAYS_STREAM = "import cutwise.cli, cutwise.data.dataset as d; d.MOST_ROWS_IN_MEMORY = 0; cutwise.cli.main()"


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


def curve_race(name, labels, scores, weights=None):
    def ours():
        curve = cutwise.roc(labels, scores, weights=weights)
        return curve.auc, cutwise.choose(curve, "youden").confusion.youden

    frame = pl.DataFrame({"y": labels.astype(np.uint32), "s": scores})
    peers = {
        "scors": lambda: scors.roc_auc(labels.view(np.uint8), scores, weights=weights),
        "rapidstats": lambda: rapidstats.metrics.roc_auc(labels, scores, sample_weight=weights),
    }
    if weights is None:
        peers["polars-ds"] = lambda: frame.select(polars_ds.query_roc_auc("y", "s")).item()
    runners = {"ours": ours, "sort": lambda: np.sort(scores)[0], **peers}
    runners["sklearn"] = lambda: roc_curve(labels, scores, sample_weight=weights)
    answers, times = race(runners, max(3, min(10**7 // len(labels), 200)))
    fpr, tpr, _ = answers["sklearn"]
    np.testing.assert_allclose(answers["ours"], [auc(fpr, tpr), (tpr - fpr).max()], atol=1e-9)
    np.testing.assert_allclose([answers[peer] for peer in peers], answers["ours"][0], atol=1e-6)
    fastest, own = min(peers, key=times.get), times["ours"]
    row(
        name,
        f"{1000 * own:.3g}",
        f"{times['sklearn'] / own:.1f}x",
        f"{times[fastest] / own:.1f}x ({fastest})",
        f"{own / times['sort']:.1f}",
        f"{peak_bytes(ours) / peak_bytes(runners['sklearn']):.0%}",
    )


def curves():
    header("scores", "ms", "speed / scikit-learn", "speed / fastest AUC", "time / np.sort", "memory / scikit-learn")
    labels, scores = draw(10**7)
    order = np.argsort(scores)
    curve_race("1e4 distinct", *draw(10**4))
    curve_race("1e6 distinct", *draw(10**6))
    curve_race("1e7 distinct", labels, scores)
    curve_race("1e7 probabilities", labels, expit(scores))
    curve_race("1e7 on 100 levels", labels, expit(scores).round(2))
    curve_race("1e7 weighted", labels, scores, np.random.default_rng(1).exponential(size=len(labels)))
    curve_race("1e7 sorted", labels[order], scores[order])
    curve_race("1e7 float32", labels, scores.astype(np.float32))
    curve_race("1e7 piled near 0", labels, expit(6 * scores - 25))


def bootstrap():
    labels, scores = draw(10**5)
    rng, classes = np.random.default_rng(0), [np.flatnonzero(labels), np.flatnonzero(~labels)]

    def one_resample():
        rows = np.concatenate([rng.choice(each, len(each)) for each in classes])
        fpr, tpr, cutoffs = roc_curve(labels[rows], scores[rows])
        return cutoffs[(tpr - fpr).argmax()]

    runners = {
        "ours": lambda: cutwise.bootstrap_cutoffs(cutwise.roc(labels, scores), "youden", resamples=2000),
        "sklearn": lambda: [one_resample() for _ in range(200)],
    }
    answers, times = race(runners, 3)
    np.testing.assert_allclose(*([np.mean(each), np.std(each)] for each in answers.values()), atol=0.015)
    header("2,000 resamples of 1e5 rows", "ms", "speed / a scikit-learn loop (200 resamples, times 10)")
    row("best Youden cut-off", f"{1000 * times['ours']:.0f}", f"{10 * times['sklearn'] / times['ours']:.0f}x")


def defaults():
    header("rows", "ms for the intervals, the new-data estimate and all else that `choose` prints")
    for rows in (5000, 10**5, 10**7):
        curve = cutwise.roc(*draw(rows))
        _, times = race({"all": lambda curve=curve: repr(cutwise.Study(cutwise.choose(curve)))}, 3)
        row(f"{rows:,}", f"{1000 * times['all']:.0f}")


def process(*command):
    """What a program prints, and its peak memory in MB. A small parent starts it, so that none is inherited."""
    parent = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
    arguments = [sys.executable, "-S", "-c", parent, sys.executable, *map(str, command)]
    *output, peak = subprocess.run(arguments, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
    return "\n".join(output), int(peak) / (1e6 if sys.platform == "darwin" else 1e3)


def choose_command(path, start=("-m", "cutwise")):
    return process(*start, "choose", path, "--label", "y", "--score", "s", "--json")


def commands():
    header("whole process", "s", "speed / a pandas and scikit-learn script", "peak MB", "the script's MB")
    labels, scores = draw(10**7)
    frame = pl.DataFrame({"id": np.arange(len(labels)), "y": labels.astype(np.int8), "s": expit(scores)})
    with tempfile.TemporaryDirectory() as folder:
        frame.write_csv(csv := Path(folder, "rows.csv"))
        frame.write_parquet(parquet := Path(folder, "rows.parquet"))
        frame.head(4922).write_csv(small := Path(folder, "small.csv"))
        for name, path in {"4,922 rows of CSV": small, "1e7 rows of CSV": csv, "1e7 rows of Parquet": parquet}.items():
            runners = {
                "ours": lambda path=path: choose_command(path),
                "script": lambda path=path: process("-c", SCRIPT, path, "y", "s"),
            }
            answers, times = race(runners, 3)
            (record, peak), (sensitivity, script_peak) = answers.values()
            assert abs(json.loads(record)["choice"]["sensitivity"] - float(sensitivity)) < 1e-6
            ratio = times["script"] / times["ours"]
            row(name, f"{times['ours']:.2f}", f"{ratio:.1f}x", f"{peak:.0f}", f"{script_peak:.0f}")


class Ready(ClassifierMixin, BaseEstimator):
    """A model that costs nothing to fit: its probability is its one feature."""

    def fit(self, X, y):
        self.classes_ = np.array([False, True])
        return self

    def predict_proba(self, X):
        return np.hstack([1 - X, X])


def classifier():
    header("CutoffClassifier, fits costing nothing", "ms", "speed / TunedThresholdClassifierCV", "J", "its J")
    for rows in (10**3, 10**5):
        labels, scores = draw(rows)
        features = expit(scores)[:, None]
        models = {"ours": CutoffClassifier(Ready(), "youden"), "tuned": TunedThresholdClassifierCV(Ready())}
        _, times = race({name: lambda each=each: each.fit(features, labels) for name, each in models.items()}, 3)  # noqa: B023
        flags = [each.predict(features) for each in models.values()]
        ours, theirs = (each[labels].mean() - each[~labels].mean() for each in flags)
        assert ours >= theirs
        ratio = times["tuned"] / times["ours"]
        row(f"{rows:,} rows", f"{1000 * times['ours']:.0f}", f"{ratio:.0f}x", f"{ours:.5f}", f"{theirs:.5f}")


def beyond_memory():
    header("`cutwise choose` on Parquet files, streamed", "s", "s for each 1e7 rows", "peak MB")
    with tempfile.TemporaryDirectory() as folder:
        parts = []
        for count in (1, 3, 10):
            for seed in range(len(parts), count):
                labels, scores = draw(10**7, seed)
                parts.append((labels, expit(2 * scores - 5)))
                pl.DataFrame(parts[-1], schema=["y", "s"]).write_parquet(Path(folder, f"{seed}.parquet"))
            answers, times = race({"ours": lambda: choose_command(folder, ("-c", ALWAYS_STREAM))}, 1)
            record, peak = json.loads(answers["ours"][0]), answers["ours"][1]
            curve = cutwise.roc(*map(np.concatenate, zip(*parts, strict=True)))
            assert (record["auc"]["value"], record["choice"]["cutoff"]) == (curve.auc, cutwise.choose(curve).cutoff)
            row(
                f"{count * 10**7:,} distinct scores",
                f"{times['ours']:.1f}",
                f"{times['ours'] / count:.1f}",
                f"{peak:.0f}",
            )


def fitting():
    header("`cutwise fit` on a million rows", "s", "peak MB")
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(10**6, 20))
    words = {f"c{index}": np.array(list("abcd"))[rng.integers(4, size=10**6)] for index in range(10)}
    frame = pl.DataFrame(numbers.round(4)).with_columns(**words, y=rng.random(10**6) < expit(numbers[:, :5].sum(1)))
    with tempfile.TemporaryDirectory() as folder:
        frame.write_csv(path := Path(folder, "raw.csv"))
        answers, times = race({"ours": lambda: process("-m", "cutwise", "fit", path, "--label", "y")}, 1)
    row("20 numeric and 10 text features, CSV", f"{times['ours']:.0f}", f"{answers['ours'][1]:.0f}")


PARTS = {each.__name__: each for each in (curves, bootstrap, defaults, commands, classifier, beyond_memory, fitting)}

if __name__ == "__main__":
    print(f"{os.cpu_count()} cores, NumPy {np.__version__}, Polars {pl.__version__}")
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
