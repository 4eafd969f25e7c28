"""cutwise against its peers, as tables of ratios and peak memory.

Run it as `python benchmarks/speed.py [part ...]`, with the `peers` dependency group installed. Public calls are
timed, validation included. It takes about a quarter of an hour, and 8 GB of the temporary folder.
"""

import os
import sys
import warnings

import numpy as np
import polars as pl
import speed_of_commands as commands
import speed_of_library as library

PARTS = {
    each.__name__: each
    for each in (
        library.curves,
        library.inputs,
        library.features,
        library.engines,
        commands.narrow_text,
        commands.text,
        commands.small_files,
        commands.fitting,
        commands.beyond_memory,
    )
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(f"{os.cpu_count()} cores, NumPy {np.__version__}, Polars {pl.__version__}")
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
