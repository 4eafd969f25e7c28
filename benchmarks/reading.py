"""Time and peak memory of reading a label and a score, as ratios to pandas loading the same file.

python benchmarks/reading.py [ROWS ...]

Each reading is a fresh process, timed after its imports. The better of two counts. Runs on Linux.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

REPEATS = 2
CUTWISE = (
    "import chardet, clevercsv; from cutwise.data.files import read",
    "sheet = read(path, ['label', 'score']); sheet.categories('label'); sheet.numbers('score')",
)
PROGRAM = """
import sys, time
{}
path, start = sys.argv[1], time.perf_counter()
{}
print(time.perf_counter() - start, open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def files(rows, folder):
    """Each file's description, its path, and the call by which pandas reads it."""
    rng = np.random.default_rng(0)
    narrow = pl.DataFrame({"label": rng.integers(0, 2, rows), "score": rng.random(rows)})
    wide = narrow.select(
        id=pl.int_range(rows),
        region=pl.Series(["north", "south", "east"]).gather(rng.integers(0, 3, rows)),
        spend=(rng.random(rows) * 500).round(2),
        label=pl.Series(["No", "Yes"]).gather(narrow["label"]),
        score=narrow["score"],
    )
    path = folder / "table"
    narrow.write_csv(path)
    yield "CSV, 2 columns", path, "pandas.read_csv(path)"
    narrow.write_csv(path, float_precision=6)
    yield "CSV, 2 columns, 6 decimals", path, "pandas.read_csv(path)"
    wide.write_csv(path)
    yield "CSV, 5 columns", path, "pandas.read_csv(path)"
    narrow.write_csv(path, separator=";", decimal_comma=True)
    yield "CSV, decimal commas", path, "pandas.read_csv(path, sep=';', decimal=',')"
    wide.write_parquet(path)
    yield "Parquet, 5 columns", path, "pandas.read_parquet(path)"


def measured(imports, call, path):
    """Seconds and megabytes."""
    command = [sys.executable, "-c", PROGRAM.format(imports, call), path]
    runs = [subprocess.check_output(command).split() for _ in range(REPEATS)]
    return min((float(seconds), int(kilobytes) / 1000) for seconds, kilobytes in runs)


def main(sizes):
    print("| file | rows | seconds | time / pandas | peak MB | memory / pandas |\n|---|--:|--:|--:|--:|--:|")
    with TemporaryDirectory() as folder:
        for rows in sizes:
            for name, path, call in files(rows, Path(folder)):
                seconds, memory = measured(*CUTWISE, path)
                their_seconds, their_memory = measured("import pandas, pyarrow.parquet", call, path)
                print(
                    f"| {name} | {rows:,} | {seconds:.2f} | {seconds / their_seconds:.2f} "
                    f"| {memory:,.0f} | {memory / their_memory:.2f} |"
                )


if __name__ == "__main__":
    main([int(float(rows)) for rows in sys.argv[1:]] or [1_000_000, 10_000_000])
