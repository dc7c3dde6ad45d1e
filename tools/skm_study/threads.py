"""One thread in each process: sums repeat to the last bit only if they are never split up."""

import os

from threadpoolctl import threadpool_limits

ONE_THREAD = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "TF_NUM_INTRAOP_THREADS",
    "TF_NUM_INTEROP_THREADS",
)
REPEATABLE = dict.fromkeys(ONE_THREAD, "1") | {"KERAS_BACKEND": "tensorflow"}


def make_repeatable() -> None:
    """Set up this process and its future workers. Call it before TensorFlow is first used."""
    os.environ.update(REPEATABLE)
    threadpool_limits(1)
