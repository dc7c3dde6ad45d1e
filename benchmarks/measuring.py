"""What the benchmarks share."""

import contextlib
import subprocess
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from statistics import median
from typing import Any, NamedTuple

import psutil


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def repeated(work: Callable[[], Any], repeats: int = 5) -> tuple[float, float, Any]:
    """The seconds of a first call, which may compile, the median of more, and the result."""
    first, result = timed(work)
    return first, median(timed(work)[0] for _ in range(repeats)), result


def with_peak(work: Callable[[], Any]) -> tuple[float, float, Any]:
    """The megabytes resident in this process before the work and at its peak, and the result."""
    process = psutil.Process()
    sizes = [process.memory_info().rss]
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(work)
        while not running.done():
            sizes.append(process.memory_info().rss)
            time.sleep(0.005)
    return sizes[0] / 1e6, max(sizes) / 1e6, running.result()


def alone(work: Callable[..., Any], *arguments: Any) -> Any:
    """In a new process, which has compiled nothing and holds no memory from other work."""
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        return pool.submit(work, *arguments).result()


class Usage(NamedTuple):
    """Of a command, with all of its processes together."""

    seconds: float
    gigabytes: float  # resident, at the peak


def watched(command: Sequence[str], **options: Any) -> Usage:
    """Run a command to its end. The options are those of `subprocess.Popen`."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(command, **options)
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.25)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Usage(time.perf_counter() - started, peak / 1e9)


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 300 else f"{seconds / 60:.1f} min"
