"""The real recordings, which are not part of the project."""

import os
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest


def data_file(name):
    if not os.environ.get("BODYDYN_DATA"):
        pytest.skip("BODYDYN_DATA is not set; see docs/figures.md", allow_module_level=True)
    return Path(os.environ["BODYDYN_DATA"]) / name


def needs(library):
    """Skips without importing it, since OpenSim's import changes the environment."""
    if not find_spec(library):
        pytest.skip(f"{library} is not installed")
    if library == "opensim" and np.__version__.startswith("1."):
        pytest.skip("opensim needs NumPy 2")
