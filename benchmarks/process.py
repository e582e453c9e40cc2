"""Timing a command, and watching the memory of all its processes. Linux only."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Thread

import psutil

DATAQ = Path(sys.executable).with_name("dataq")

_SAMPLE_SECONDS = 0.2


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_gb: float
    output: str


def environment(config: Path | None) -> dict[str, str]:
    return os.environ | {"DAGSTER_DISABLE_TELEMETRY": "1"} | ({"DATAQ_CONFIG": str(config)} if config else {})


def run(*command: object, config: Path | None = None, cores: int | None = None) -> Run:
    """Raises if the command fails."""
    pinned = ["taskset", "--cpu-list", ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))] if cores else []
    arguments = [*pinned, *map(str, command)]
    samples, finished = [0], Event()
    started = time.perf_counter()
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True, env=environment(config)) as child:
        watcher = Thread(target=_sample_memory, args=(psutil.Process(child.pid), samples, finished))
        watcher.start()
        output, _ = child.communicate()
        seconds = time.perf_counter() - started
        finished.set()
        watcher.join()
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, arguments, output)
    return Run(seconds, max(samples) / 1e9, output)


def fastest(*command: object, config: Path | None = None, tries: int = 3) -> float:
    """For commands so short that one try is mostly noise."""
    return min(run(*command, config=config).seconds for _ in range(tries))


def _sample_memory(root: psutil.Process, samples: list[int], finished: Event) -> None:
    """The proportional set size counts a page that forked workers share once."""
    while not finished.wait(_SAMPLE_SECONDS):
        with suppress(psutil.Error):
            samples.append(sum(each.memory_full_info().pss for each in [root, *root.children(recursive=True)]))
