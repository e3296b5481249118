"""Musculoskeletal models as `Mechanism`s. Each library is an optional extra."""

import locale
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import numpy as np

from bodydyn.arrays import Array
from bodydyn.errors import BodydynError, InputError
from bodydyn.model.dynamics import Mechanism

BACK_ENDS = {".xml": "mujoco", ".mjcf": "mujoco", ".osim": "opensim", ".biomod": "biorbd"}


def is_muscle_model(source: str) -> bool:
    return source.lower() == "myoarm" or Path(source).suffix.lower() in BACK_ENDS


@contextmanager
def _process_unchanged() -> Iterator[None]:
    """OpenSim makes text files open as ASCII, and takes ROS off child processes' library path."""
    own_locale, environment = locale.setlocale(locale.LC_ALL), dict(os.environ)
    try:
        yield
    finally:
        locale.setlocale(locale.LC_ALL, own_locale)
        os.environ.update(environment)


def load_muscle_model(source: str, base_pose: Array | None = None) -> Mechanism:
    """`source` is "myoarm" or a file. `base_pose` places its world, turned to have z up."""
    if not is_muscle_model(source):
        raise InputError(
            f"'{source}' is neither myoarm nor a file ending in {', '.join(BACK_ENDS)}."
        )
    extra = BACK_ENDS.get(Path(source).suffix.lower(), "mujoco")
    if source.lower() != "myoarm" and not Path(source).is_file():
        raise InputError(f"There is no file '{source}'.")
    pose = np.eye(4) if base_pose is None else base_pose
    try:
        with _process_unchanged():
            mechanism: Mechanism = import_module(f"{__name__}.with_{extra}").load(source, pose)
    except ImportError as error:
        raise InputError(
            f"This model needs the '{extra}' extra ({error}). In bodydyn's source folder, run: "
            f"pip install '.[{extra}]'"
        ) from error
    except (ValueError, RuntimeError) as error:
        if isinstance(error, BodydynError):
            raise
        raise InputError(
            f"{extra} cannot load '{source}': {' '.join(str(error).split())}"
        ) from error
    if not (mechanism.muscles and mechanism.joints):
        raise InputError(f"'{source}' has no muscles, or no joints for them to move.")
    return mechanism
