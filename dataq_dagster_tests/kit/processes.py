"""Starting, waiting for and ending the processes of a test."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import pytest

_KILLED_MIDWAY = """
import os, signal, sys
from dataq_dagster.cli import main
from dataq_dagster.sync import run
setattr(run, sys.argv[2], lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL))
main(["sync", "--config", sys.argv[1]])
"""


def kill_during(warehouse, step):
    finished = subprocess.run([sys.executable, "-c", _KILLED_MIDWAY, warehouse.config, step], check=False)
    assert finished.returncode == -signal.SIGKILL


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, what, seconds=300, pause=0.25):
    """The condition's first true value. The limit is only there to end a test that hangs."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"gave up waiting for {what}")
        time.sleep(pause)
    return value


@contextmanager
def running(command, log, **environment):
    """A process in a group of its own, so that nothing that it started outlives the test."""
    with log.open("w") as output:
        process = subprocess.Popen(
            list(map(str, command)),
            env=os.environ | {name: str(value) for name, value in environment.items()},
            cwd=log.parent,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(60)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
