"""Whole runs of the command, start-up included, each beside a script."""

import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit
from timing import draw, header, process, race, row

COLUMNS = "s", "peak MB", "peer", "time / peer", "its MB"
APPLY = (
    "import sys, polars as pl; pl.scan_csv(sys.argv[1]).with_columns(flagged=pl.col('s') >= 0.3).sink_csv(sys.argv[2])"
)
SORT = "import sys, polars as pl; getattr(pl, sys.argv[2])(sys.argv[1]).select('y', 's').collect().sort('s')"
COUNT = """
import sys, polars as pl
pl.scan_csv(sys.argv[1]).group_by("y", pl.col("s") >= 0.3).agg(pl.len(), median=pl.median("s")).collect()
"""
CHOOSE = """
import sys, pandas, sklearn.metrics
frame = getattr(pandas, sys.argv[2])(sys.argv[1], **({"engine": "calamine"} if "excel" in sys.argv[2] else {}))
sklearn.metrics.roc_curve(frame.y == "Yes", frame.s)
"""
FIT = """
import sys, pandas
from sklearn import compose, linear_model, model_selection, pipeline, preprocessing
table = pandas.read_csv(sys.argv[1])
labels, numbers = table.pop("y"), list(table.select_dtypes("number"))
columns = compose.make_column_transformer(
    (preprocessing.StandardScaler(), numbers), remainder=preprocessing.OneHotEncoder(handle_unknown="ignore")
)
model = pipeline.make_pipeline(columns, linear_model.LogisticRegression(max_iter=1000))
model_selection.cross_val_predict(model, table, labels, method="predict_proba")
model.fit(table, labels)
"""
LOADED = "import cutwise.cli, cutwise.data.dataset as d; d.MOST_ROWS_IN_MEMORY = 10**9; cutwise.cli.main()"
NAMED = "--label", "y", "--score", "s"


def versus(name, command, peer, script, rounds=3):
    runners = {"ours": partial(process, "-m", "cutwise", *command), "theirs": partial(process, "-c", *script)}
    answers, times = race(runners, rounds)
    (printed, peak), (their_printed, their_peak) = answers.values()
    row(
        name,
        f"{times['ours']:.1f}",
        f"{peak:,.0f}",
        peer,
        f"{times['ours'] / times['theirs']:.2f}",
        f"{their_peak:,.0f}",
    )
    return printed, their_printed


def scored(rows, seed=0):
    """Six columns, which take 40 bytes a row as CSV."""
    (labels, scores), rng = draw(rows, seed), np.random.default_rng(seed)
    return pl.select(
        customer_id="C" + pl.int_range(seed * rows, (seed + 1) * rows).cast(str).str.zfill(8),
        region=pl.Series(["north", "south", "east", "west"]).gather(rng.integers(4, size=rows)),
        spend=(500 * rng.random(rows)).round(2),
        age=rng.integers(18, 90, rows),
        y=pl.Series(["No", "Yes"]).gather(labels.astype(int)),
        s=expit(scores - 1).round(8),
    )


def with_a_rule(folder):
    scored(5000).write_csv(small := Path(folder, "small.csv"))
    process("-m", "cutwise", "choose", small, *NAMED, "--save", rule := Path(folder, "rule.json"))
    return rule


def narrow_text():
    header("four columns of CSV", *COLUMNS)
    with tempfile.TemporaryDirectory() as folder:
        rule = with_a_rule(folder)
        path, out = Path(folder, "rows.csv"), Path(folder, "out.csv")
        for rows in (10**6, 2 * 10**6, 5 * 10**6):
            for style, quotes in (("necessary", ""), ("non_numeric", ", with quotes")):
                scored(rows).drop("spend", "age").write_csv(path, quote_style=style)
                name = f"{rows:,} rows{quotes}"
                versus(f"`choose`, {name}", ("choose", path, *NAMED), "Polars read and sort", (SORT, path, "scan_csv"))
                versus(f"`apply`, {name}", ("apply", rule, path, "-o", out), "streaming Polars", (APPLY, path, out))


def text():
    header("1e7 rows", *COLUMNS)
    with tempfile.TemporaryDirectory() as folder:
        rule, table, path, out = with_a_rule(folder), scored(10**7), Path(folder, "rows"), Path(folder, "out.csv")
        table.write_csv(path)
        versus("`apply`, 400 MB of CSV", ("apply", rule, path, "-o", out), "streaming Polars", (APPLY, path, out))
        versus("`choose`, the same", ("choose", path, *NAMED), "Polars read and sort", (SORT, path, "scan_csv"))
        versus("`check`, the same", ("check", rule, path), "Polars counts and median", (COUNT, path))
        table.write_csv(path, quote_style="non_numeric", line_terminator="\r\n")
        versus("`apply`, with quotes", ("apply", rule, path, "-o", out), "streaming Polars", (APPLY, path, out))
        table.write_ndjson(path)
        versus("`choose`, JSON Lines", ("choose", path, *NAMED), "Polars read and sort", (SORT, path, "scan_ndjson"))
        table.write_parquet(path)
        versus("`choose`, Parquet", ("choose", path, *NAMED), "Polars read and sort", (SORT, path, "scan_parquet"))


def small_files():
    header("`choose` on a small file", *COLUMNS)
    with tempfile.TemporaryDirectory() as folder:
        for name, rows, suffix, kind in (
            ("CSV", 5000, "csv", "csv"),
            ("xlsx", 5000, "xlsx", "excel"),
            ("xlsx", 100_000, "xlsx", "excel"),
        ):
            getattr(scored(rows), f"write_{kind}")(path := Path(folder, f"rows.{suffix}"))
            versus(
                f"{rows:,} rows of {name}",
                ("choose", path, *NAMED),
                "pandas, scikit-learn",
                (CHOOSE, path, f"read_{kind}"),
            )


def fitting():
    header("`fit` on CSV, with its folds", *COLUMNS)
    rng = np.random.default_rng(0)
    for name, rows, numbers, categories, levels in (
        ("7,000 rows, 19 features", 7000, 3, 16, 3),
        ("1e6 rows, 30 features", 10**6, 20, 10, 5),
        ("200,000 rows, 400 terms in 20 columns", 200_000, 2, 20, 20),
        ("200,000 rows, 400 terms in 4 columns", 200_000, 2, 4, 100),
    ):
        values, codes = rng.normal(size=(rows, numbers)).round(4), rng.integers(levels, size=(categories, rows))
        labels = rng.random(rows) < expit(values[:, :5].sum(axis=1) + np.sin(codes[:2]).sum(axis=0) - 1)
        words = {f"c{at}": "L" + pl.Series(each).cast(str) for at, each in enumerate(codes)}
        with tempfile.TemporaryDirectory() as folder:
            pl.DataFrame(values).with_columns(**words, y=labels).write_csv(path := Path(folder, "raw.csv"))
            versus(name, ("fit", path, "--label", "y"), "scikit-learn", (FIT, path), 2)


def beyond_memory():
    header("beyond memory", *COLUMNS)
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(10):
            labels, scores = draw(10**7, seed)
            pl.DataFrame({"y": labels, "s": expit(2 * scores - 5)}).write_parquet(Path(folder, f"{seed}.parquet"))
        command = "choose", folder, *NAMED, "--json"
        records = map(
            json.loads, versus("`choose`, 1e8 rows of Parquet", command, "itself, in memory", (LOADED, *command), 2)
        )
        assert len({(each["auc"]["value"], each["choice"]["cutoff"]) for each in records}) == 1
    with tempfile.TemporaryDirectory() as folder:
        rule, path, out = with_a_rule(folder), Path(folder, "rows.csv"), Path(folder, "out.csv")
        with path.open("wb") as stream:
            for seed in range(5):
                scored(10**7, seed).write_csv(stream, include_header=not seed)
        versus("`apply`, 2 GB of CSV", ("apply", rule, path, "-o", out), "streaming Polars", (APPLY, path, out), 1)
        versus("`choose`, the same", ("choose", path, *NAMED), "Polars read and sort", (SORT, path, "scan_csv"), 1)
        versus("`check`, the same", ("check", rule, path), "Polars counts and median", (COUNT, path), 1)
