"""`dataq sync`, which lists each change that it makes to the store's folder and can kill itself just before one.

Usage: python doomed_sync.py CONFIG [END_OF_A_CHANGE WHICH_TIME]
"""

import os
import re
import signal
import sys
from collections import Counter
from pathlib import Path
from threading import Lock

from dataq_dagster.cli import main

PATH_ARGUMENT = {"os.rename": 1, "os.symlink": 1, "os.remove": 0, "os.chmod": 0}


def watch(store, fatal):
    counts, turn = Counter(), Lock()

    def hook(event, arguments):
        path = str(arguments[PATH_ARGUMENT[event]]) if event in PATH_ARGUMENT else ""
        if path.startswith(store) and not path.endswith((".partial", ".lock")):
            change = f"{event} {re.sub(r'(?<=/)(?:[0-9][^/.]*|[0-9a-f]{16})', '*', path.removeprefix(store))}"
            with turn:
                counts[change] += 1
                print(f"change: {change}", flush=True)
                if fatal and change.endswith(fatal[0]) and counts[change] == int(fatal[1]):
                    os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(hook)


if __name__ == "__main__":
    watch(str(Path(sys.argv[1]).with_name("store")), sys.argv[2:])
    main(["sync", "--config", sys.argv[1]])
