#!/usr/bin/env python3
"""Training samples per CPU second of one LCA layer in numba.

    time_lca.py IMAGES-idx3-ubyte.gz NEURONS K

The layer is what a researcher would write: BLAS for the responses, cached norms, a compiled
top-k and update. It has no top-down input, neighbours or motor layer. One thread.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
for slows_numpy in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(slows_numpy, None)

import gzip
import json
import sys
import time
from collections.abc import Callable

import numba
import numpy as np

PIXELS = 784


@numba.njit(fastmath=True)
def train(samples: np.ndarray, neurons: int, k: int, count: int) -> np.ndarray:
    weights = samples[:neurons].copy()
    ages, inverse_norms = np.ones(neurons), np.ones(neurons, np.float32)
    best, winners = np.empty(k + 1, np.float32), np.zeros(k + 1, np.int64)
    for t in range(neurons, neurons + count):
        x = samples[t]
        responses = np.dot(weights, x)
        best[:] = -1
        for j in range(neurons):
            response = responses[j] * inverse_norms[j]
            if response > best[k]:
                place = k
                while place and best[place - 1] < response:
                    best[place], winners[place] = best[place - 1], winners[place - 1]
                    place -= 1
                best[place], winners[place] = response, j
        total = best[:k].sum() - k * best[k] + 1e-12
        for place in range(k):
            j = winners[place]
            ages[j] += 1
            amnesia = min(max(ages[j] - 20, 0) / 90, 2) + max(ages[j] - 200, 0) / 1e4
            rate = (1 + amnesia) / ages[j]
            keep, gain = np.float32(1 - rate), np.float32(rate * (best[place] - best[k]) / total)
            row, square = weights[j], np.float32(0)
            for i in range(PIXELS):
                value = keep * row[i] + gain * x[i]
                row[i] = value
                square += value * value
            inverse_norms[j] = 1 / np.sqrt(square)
    return weights


def per_second(run: Callable[[int], object], count: int) -> int:
    def seconds() -> float:
        start = time.process_time()
        run(count)
        return time.process_time() - start

    return round(count / min(seconds() for _ in range(3)))


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    neurons, k = int(sys.argv[2]), int(sys.argv[3])
    with gzip.open(sys.argv[1]) as f:
        samples = (
            np.frombuffer(f.read(), np.uint8, offset=16).reshape(-1, PIXELS).astype(np.float32)
        )
    samples /= np.linalg.norm(samples, axis=1, keepdims=True)
    train(samples, 50, 1, 5)
    print(json.dumps({"numba": per_second(lambda n: train(samples, neurons, k, n), 20_000)}))


if __name__ == "__main__":
    main()
