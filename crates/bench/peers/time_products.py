#!/usr/bin/env python3
"""Multiply-adds per CPU second of NumPy's dense f64 product, on one thread.

time_products.py STATES
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
for slows_numpy in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(slows_numpy, None)

import json
import sys
import time
import timeit

import numpy as np

ROWS = 250_000


def main() -> None:
    states = int(sys.argv[1])
    rng = np.random.default_rng(0)
    messages, table, products = (
        rng.random((ROWS, states)),
        rng.random((states, states)),
        np.empty((ROWS, states)),
    )
    timer = timeit.Timer(lambda: np.matmul(messages, table, out=products), timer=time.process_time)
    print(
        json.dumps({"per_second": ROWS * states * states / min(timer.repeat(repeat=5, number=1))})
    )


if __name__ == "__main__":
    main()
