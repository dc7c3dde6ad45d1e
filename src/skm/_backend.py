"""TensorFlow, and Keras running on it whatever the user's keras.json says."""

import ctypes
import os
import sys
from pathlib import Path

os.environ.setdefault("KERAS_BACKEND", "tensorflow")

import keras
import tensorflow as tf

__all__ = ["check_not_forked", "keras", "tf"]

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


def _look_for_gpus_quietly() -> None:
    """TensorFlow looks once, and on a machine with no NVIDIA driver it logs that as an error."""
    stderr = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        tf.config.list_physical_devices()
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_note_fork)
if sys.platform == "linux" and os.environ.get("TF_CPP_MIN_LOG_LEVEL") != "0":
    try:
        ctypes.CDLL("libcuda.so.1")  # where there is a driver, its errors are real
    except OSError:
        _look_for_gpus_quietly()
