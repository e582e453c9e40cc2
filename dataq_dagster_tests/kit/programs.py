"""System programs that some tests drive."""

import os
import shutil

import pytest


def require(program):
    """The program's path. Without it the test is skipped, except in CI."""
    path = shutil.which(program)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs the system package {program}")
    return path
