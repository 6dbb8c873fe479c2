"""What a robot's computer feels: other work beside ours, processor time, memory and the start."""

import multiprocessing
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

from edgesr_ros.lab.benchmarks.timing import RATE, Call, as_stream, timed
from edgesr_ros.settings import AlgorithmSettings, Settings
from edgesr_ros.upsampler import Upsampler

CALLS, PACED_CALLS = 200, 60


def under_strain(settings: Settings, calls: list[Call]) -> dict[str, dict[str, float]]:
    """Each figure beside the one that it is judged against."""
    keywords = settings.part(AlgorithmSettings)
    quiet = _times(keywords, calls)
    with _busy_process():
        busy = _times(keywords, calls)
    alone = replace(settings, threads=1).part(AlgorithmSettings)
    paced, paced_alone = (_in_new_process(_paced_cpu_ms, each, calls) for each in (keywords, alone))
    start = time.time()
    first_output, megabytes = _in_new_process(_first_call, keywords, calls[0])
    usual = float(np.median(quiet))

    def beside(value: Any, base: float) -> dict[str, float]:
        return {"value": float(value), "against": base, "ratio": float(value) / base}

    return {
        "median ms beside a busy process, against the quiet one": beside(np.median(busy), usual),
        "99th percentile there": beside(np.percentile(busy, 99), usual),
        f"processor ms a frame at {RATE} Hz, against one thread's": beside(paced, paced_alone),
        "seconds from a process's start to its first result": {"value": first_output - start},
        "its peak memory, MB": {"value": megabytes},
    }


def _times(keywords: dict[str, Any], calls: list[Call]) -> list[float]:
    stream = as_stream(Upsampler(**keywords))
    return [timed(partial(stream, *call))[1] for call in islice(cycle(calls), CALLS)]


@contextmanager
def _busy_process() -> Iterator[None]:
    spinning = "import os; parent = os.getppid()\nwhile os.getppid() == parent: pass"
    with subprocess.Popen([sys.executable, "-c", spinning]) as process:
        try:
            yield
        finally:
            process.kill()


def _in_new_process(work: Any, *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def _paced_cpu_ms(keywords: dict[str, Any], calls: list[Call]) -> float:
    stream = as_stream(Upsampler(**keywords))
    stream(*calls[0])
    stream(*calls[0])
    used, start = time.process_time(), time.monotonic()
    for n, call in enumerate(islice(cycle(calls), PACED_CALLS)):
        time.sleep(max(start + n / RATE - time.monotonic(), 0))
        stream(*call)
    return 1000 * (time.process_time() - used) / PACED_CALLS


def _first_call(keywords: dict[str, Any], call: Call) -> tuple[float, float]:
    """When it ended, and the peak memory. getrusage would count the parent's from before exec."""
    Upsampler(**keywords)(*call)
    ended, status = time.time(), Path("/proc/self/status")
    peak = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return ended, int(peak[1]) / 1024 if peak else np.nan
