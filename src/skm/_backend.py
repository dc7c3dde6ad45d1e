"""TensorFlow, and Keras running on it whatever the user's keras.json says."""

import contextlib
import ctypes
import os
import sys
from collections.abc import Iterator
from pathlib import Path

__all__ = ["check_not_forked", "keras", "tf"]


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """For the notices that TensorFlow prints at any log level. A level of 0 asks for them."""
    with contextlib.ExitStack() as undo:
        if sys.platform == "linux" and os.environ.get("TF_CPP_MIN_LOG_LEVEL") != "0":
            stderr = undo.enter_context(os.fdopen(os.dup(2), "w"))
            undo.callback(os.dup2, stderr.fileno(), 2)
            os.dup2(undo.enter_context(Path(os.devnull).open("w")).fileno(), 2)
        yield


os.environ.setdefault("KERAS_BACKEND", "tensorflow")
with _quietly():
    import keras
    import tensorflow as tf

if keras.backend.backend() != "tensorflow":
    raise ImportError(
        f"skm needs Keras on TensorFlow, but Keras is running on {keras.backend.backend()}. "
        "Set KERAS_BACKEND=tensorflow before Python starts."
    )


_forked_while_running = False


def check_not_forked() -> None:
    """A fork copies TensorFlow without its threads, and the child would wait for them for ever."""
    if _forked_while_running:
        raise RuntimeError(
            "this process was forked after TensorFlow had started, and TensorFlow cannot run in "
            "it. Start it with multiprocessing.get_context('spawn'), or use joblib's n_jobs."
        )


def _note_fork() -> None:
    global _forked_while_running
    n_threads = tf.config.threading.get_inter_op_parallelism_threads()
    try:  # TensorFlow refuses this once it has started
        tf.config.threading.set_inter_op_parallelism_threads(n_threads + 1)
        tf.config.threading.set_inter_op_parallelism_threads(n_threads)
    except RuntimeError:
        _forked_while_running = True


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_note_fork)
try:
    ctypes.CDLL("libcuda.so.1")  # where there is a driver, its errors are real
except OSError:
    with _quietly():  # TensorFlow looks for GPUs once, and logs a missing driver as an error
        tf.config.list_physical_devices()
