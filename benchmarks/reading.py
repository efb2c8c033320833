"""Time and memory of `read_table` against pyarrow's own CSV reader. Run: python -m benchmarks.reading"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow.csv

from pathmc_core.data.read import read_table

SIZES = (250_000, 500_000, 1_000_000)
MOST_TIMES_PYARROW = 3
CLEAN_SHAPES = ("accents", "numbers", "blanks", "text IDs", "random IDs")


def sales(rows):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "order": np.arange(rows),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 1500, rows), "D"),
            "region": rng.choice(["North", "South", "East", "West"], rows),
            "promo": rng.choice(["no", "yes"], rows),
            "visits": rng.poisson(30, rows),
            "price": rng.gamma(4, 20, rows).round(2),
            "spend": rng.lognormal(6, 1, rows).round(2),
            "score": rng.normal(size=rows),
        }
    )


def write(kind, rows, path):
    frame = sales(rows)
    if kind == "accents":
        frame["region"] = frame.region.replace("North", "Zürich")
    if kind == "text IDs":
        frame["order"] = "A" + frame.order.astype(str)
    if kind == "random IDs":
        frame["order"] = [f"{number:016x}" for number in np.random.default_rng(1).integers(2**63, size=rows)]
    if kind == "numbers":
        frame = frame.select_dtypes("number")
    if kind == "blanks":
        frame = frame.mask(np.random.default_rng(1).random(frame.shape) < 0.05).convert_dtypes()
    style = {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y"} if kind == "German" else {}
    frame.to_csv(path, index=False, **style)


def measure(path, separator):
    """Megabytes added at the peak of a first read, then the best of five times for each reader, taken in turns."""
    before = psutil.Process().memory_info().rss
    read_table(path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    options = pyarrow.csv.ParseOptions(delimiter=separator)
    times = [[seconds(read_table, path), seconds(pyarrow.csv.read_csv, path, None, options)] for _ in range(5)]
    return (peak - before) / 1e6, *np.min(times, axis=0)


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def main():
    cases = [("clean", rows) for rows in SIZES] + [(kind, SIZES[-1]) for kind in (*CLEAN_SHAPES, "German")]
    print("| File | Rows | MB | read_table, s | pyarrow, s | Ratio | Peak memory, MB |\n" + "|---" * 7 + "|")
    ratios = {}
    # A fresh process for each task, so that one's peak memory does not hide another's.
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        path = Path(folder, "sales.csv")
        for kind, rows in cases:
            pool.submit(write, kind, rows, path).result()
            memory, ours, theirs = pool.submit(measure, path, ";" if kind == "German" else ",").result()
            ratios[kind], size = ours / theirs, path.stat().st_size / 1e6
            print(
                f"| {kind} | {rows:,} | {size:.0f} | {ours:.2f} | {theirs:.2f} | {ratios[kind]:.1f} | {memory:.0f} |",
                flush=True,
            )
    return int(max(ratios[kind] for kind in ("clean", *CLEAN_SHAPES)) > MOST_TIMES_PYARROW)


if __name__ == "__main__":
    sys.exit(main())
