"""The real recordings, which are not part of the project."""

import os
from pathlib import Path

import pytest


def data_file(name):
    if not os.environ.get("BODYDYN_DATA"):
        pytest.skip("BODYDYN_DATA is not set; see docs/figures.md", allow_module_level=True)
    return Path(os.environ["BODYDYN_DATA"]) / name
