"""`kernel_average` beside tiled scikit-learn and KeOps, and as the support grows."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from measuring import alone, repeated, with_peak
from sklearn import config_context
from sklearn.metrics.pairwise import rbf_kernel
from storing import store
from threadpoolctl import threadpool_limits

import skm

CORES = os.cpu_count()
TILES = [(256, 20_000), (1024, 20_000), (512, 1024), (1024, 2048)]  # queries × support


def problem(n_queries, n_support, n_columns, n_channels):
    """Points whose squared distances are about 8, so that few weights underflow."""
    rng = np.random.default_rng(0)
    queries, support = (
        rng.standard_normal((n, n_columns), "f") * np.float32(2 / n_columns**0.5)
        for n in (n_queries, n_support)
    )
    return queries, support, rng.random((n_support, n_channels), "f")


def ours(queries, support, targets):
    return skm.kernel_average(queries, support, targets, epsilon=0)


def with_scikit_learn(queries, support, targets, tile=TILES[2]):
    values = np.column_stack([targets, np.ones(len(targets), "f")])

    def sums(start):
        rows, step = queries[start : start + tile[0]], tile[1]
        with config_context(assume_finite=True, skip_parameter_validation=True):
            return sum(
                rbf_kernel(rows, support[i : i + step], gamma=1.0) @ values[i : i + step]
                for i in range(0, len(support), step)
            )

    with threadpool_limits(1), ThreadPoolExecutor(CORES) as pool:
        totals = np.vstack(list(pool.map(sums, range(0, len(queries), tile[0]))))
    return totals[:, :-1] / totals[:, -1:]


def with_keops(queries, support, targets):
    from pykeops.numpy import LazyTensor

    kernel = (-LazyTensor(queries[:, None]).sqdist(LazyTensor(support[None]))).exp()
    totals = kernel @ np.column_stack([targets, np.ones(len(targets), "f")])
    return totals[:, :-1] / totals[:, -1:]


def beside_peers(n_columns, n_channels):
    data = problem(20_000, 20_000, n_columns, n_channels)
    first, seconds, found = repeated(partial(ours, *data), 9)
    tile = min(TILES, key=lambda tile: repeated(partial(with_scikit_learn, *data, tile), 1)[1])
    _, scikit, expected = repeated(partial(with_scikit_learn, *data, tile), 3)
    _, keops, also_expected = repeated(partial(with_keops, *data), 3)
    gap = max(np.abs(found - expected).max(), np.abs(found - also_expected).max())
    np.testing.assert_array_less(gap, 1e-3)
    return {
        "Dimensions, channels": f"{n_columns}, {n_channels}",
        "First call": f"{first:.1f} s",
        "`kernel_average`": f"{seconds:.3f} s",
        "scikit-learn": f"{scikit:.2f} s",
        "KeOps": f"{keops:.2f} s",
        "Faster peer ÷ ours": f"{min(scikit, keops) / seconds:.1f}",
        "Largest difference": f"{gap:.0e}",
    }


def at_scale(n_support, n_classes):
    queries, support, targets = problem(10_000, n_support, 4, 2)
    options = {}
    if n_classes:
        targets, options = np.arange(n_support) % n_classes, {"n_classes": n_classes}
    ours(*problem(1, 1, 1, 1))  # so that an idle TensorFlow is not counted

    def work():
        skm.kernel_average(queries, support, targets, **options)

    idle, peak, (first, seconds, _) = with_peak(lambda: repeated(work, 3))
    return first, seconds, peak - idle


def main():
    store("kernel_speed", [beside_peers(4, 2), beside_peers(32, 10)])
    cases = [(10**power, None) for power in (3, 4, 5, 6)] + [(10_000, 1000)]
    found = {case: alone(at_scale, *case) for case in cases}
    rows = [
        {
            "Support": f"{size:,} rows, " + (f"{classes:,} classes" if classes else "2 channels"),
            "First call": f"{first:.1f} s",
            "Once compiled": f"{seconds:.3g} s",
            "Memory above idle": f"{megabytes:.0f} MB",
        }
        for (size, classes), (first, seconds, megabytes) in found.items()
    ]
    store("kernel_scale", rows)


if __name__ == "__main__":
    main()
