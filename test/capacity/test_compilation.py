"""A read-only install compiles once, into the user's cache, and says so."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bodydyn

PROGRAM = """
import numpy as np
from bodydyn.capacity import robot
print(robot.force_polytope(np.eye(2), [-1, -1], [1, 1]).support([1, 1]))
"""


@pytest.mark.sweep
def test_compiles_once_from_a_read_only_install(tmp_path):
    package = tmp_path / "site" / "bodydyn"
    shutil.copytree(Path(bodydyn.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    # Permissions do not stop root, but a file in the cache folder's place stops everyone.
    (package / "capacity" / "kernel" / "__pycache__").touch()
    environment = os.environ | {"PYTHONPATH": str(package.parent), "XDG_CACHE_HOME": str(tmp_path)}
    environment.pop("NUMBA_CACHE_DIR", None)
    first, second = (
        subprocess.run(
            [sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True
        )
        for _ in range(2)
    )
    assert first.stdout == second.stdout == "2.0\n"
    assert first.stderr.count("Compiling the capacity kernel") == 1
    assert not second.stderr
    assert list((tmp_path / "numba").rglob("*.nbc"))
