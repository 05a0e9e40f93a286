"""Other projects' tools, which tools/test takes from conda-forge where it has micromamba."""

import os
import shutil

import pytest

from support.kafault import ROOT


def program(name):
    found = shutil.which(name, path=f"{ROOT}/build/validators/bin:{os.environ['PATH']}")
    return found or pytest.skip(f"{name} is not on PATH")
