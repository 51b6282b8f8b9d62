"""Prints the benchmark tables as Markdown, with the peers timed in the same run.

python bench/run.py                      # the tables of docs/benchmarks.md that need no training
python bench/run.py robust_shape pgh     # with search_radius, the two papers' experiments
python bench/run.py training horses      # these, adaptation and scaling train, and take a while
python bench/run.py all --train-dlib     # everything; dlib's first training takes over an hour
"""

import argparse
import importlib
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"  # every peer gets one thread too

QUICK = ["detection", "pose", "traffic", "alignment", "video", "parts", "breadth"]
SLOW = ["robust_shape", "search_radius", "pgh", "adaptation", "training", "horses", "scaling"]


def run(suite: str, options: argparse.Namespace) -> None:
    importlib.import_module(f"suites.{suite}").run(options)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join([*QUICK, *SLOW, "all"]))
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[2] / "shared" / "data")
    parser.add_argument("--model", help="in place of the bundled model")
    parser.add_argument("--plots", type=Path, default=Path("build/plots"), help="the folder for plots and pictures")
    parser.add_argument("--train-dlib", action="store_true", help="train dlib in full, to measure its error too")
    options = parser.parse_args()
    if unknown := set(options.suites) - {*QUICK, *SLOW, "all"}:
        parser.error(f"no such suite: {', '.join(unknown)}")
    options.plots.mkdir(parents=True, exist_ok=True)
    chosen = QUICK + SLOW if "all" in options.suites else options.suites
    # A process for each suite, so that none inherits another's peak memory.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for suite in chosen or QUICK:
            pool.submit(run, suite, options).result()
