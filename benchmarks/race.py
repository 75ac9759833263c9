"""Times contenders in turn, round after round, and reduces the rounds to median ratios."""

import sys
import time
from collections.abc import Iterable
from contextlib import ExitStack
from importlib.util import find_spec

import numpy as np
import pandas as pd

from benchmarks import worker
from benchmarks.cases import Case
from benchmarks.contenders import timed
from benchmarks.worker import CONTENDERS, OURS, STOCK, Worker
from lstm_lab.engine.lanes import LANES

TASKS = {"train": 3, "predict": 1}  # each task's arithmetic, in forward passes


def gemm_peak() -> float:
    """FLOP/s of NumPy's best large float32 product."""
    square = np.random.default_rng(0).random((2048, 2048), np.float32)
    best = min(timed(lambda: square @ square) for _ in range(8))
    time.sleep(0.5)  # its threads go on spinning for a while
    return 2 * 2048**3 / best


def race_studies(cases: Iterable[Case], rounds: int) -> pd.DataFrame:
    names = [name for name in CONTENDERS if find_spec("torch") or "PyTorch" not in name]
    without_xla = [name for name in names if "XLA" not in name]  # on whole reviews it is slower than stock
    return pd.concat(_race([case], names if case.model.max_length else without_xla, rounds) for case in cases)


def race_shapes(cases: Iterable[Case], rounds: int) -> pd.DataFrame:
    """One pair of processes serves all shapes, so their memory and start-up say nothing of any one."""
    return _race(cases, [OURS, STOCK], rounds).drop(columns=["peak_mb", "start_up_seconds"])


def _race(cases: Iterable[Case], names: list[str], rounds: int) -> pd.DataFrame:
    rows = []
    with ExitStack() as stack:
        workers = {name: stack.enter_context(Worker()) for name in names}
        start_up = {name: process.call(worker.start, name) for name, process in workers.items()}
        for case in cases:
            print(f"Timing {case.name}", file=sys.stderr)
            flops = case.forward_flops  # encodes the text here, once for all
            for process in workers.values():
                process.call(worker.prepare, case)
            peak = gemm_peak()
            times = np.array([[workers[name].call(worker.measure) for name in names] for _ in range(rounds)])
            for name, own in zip(names, times.transpose(1, 0, 2), strict=True):  # [rounds, tasks]
                plain = np.array(workers[name].call(worker.plain_loops))
                own = own * np.fmin(plain / np.median(own, axis=0), 1)  # a peer gets the quicker of its loops
                medians, ratios = np.median(own, axis=0), own / times[:, names.index(OURS)]
                for index, (task, passes) in enumerate(TASKS.items()):
                    rows.append(
                        {
                            "model": case.name,
                            "dataset": case.dataset,
                            "rows": len(case.texts),
                            "task": task,
                            "contender": name,
                            "seconds": medians[index],
                            "plain_loop_seconds": plain[index],
                            "times_lstm_lab": np.median(ratios[:, index]),
                            "least_ratio": ratios[:, index].min(),
                            "most_ratio": ratios[:, index].max(),
                            "share_of_gemm_peak": passes * flops / medians[index] / peak,
                            "gemm_peak_gflops": peak / 1e9,
                            "vector_bits": 32 * LANES,
                            "peak_mb": workers[name].call(worker.peak_megabytes),
                            "start_up_seconds": start_up[name],
                        }
                    )
    return pd.DataFrame(rows)


def speedups(results: pd.DataFrame) -> pd.DataFrame:
    """How many times as fast lstm_lab is as stock Keras, and as the fastest tuned peer."""
    ratios = results.pivot_table("times_lstm_lab", ["task", "model"], "contender", sort=False)
    table, peers = ratios[[STOCK]].copy(), ratios.drop(columns=[OURS, STOCK])
    if not peers.empty:
        table["fastest peer"] = peers.min(axis=1)
        for task in TASKS:
            table.loc[(task, "geometric mean"), :] = np.exp(np.log(table.loc[task]).mean())
        table["which"] = peers.idxmin(axis=1)
    return pd.concat({task: table.loc[task] for task in TASKS})
