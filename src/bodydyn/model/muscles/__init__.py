"""Musculoskeletal models as `Mechanism`s. Each library is an optional extra."""

from importlib import import_module
from pathlib import Path

import numpy as np

from bodydyn.arrays import Array
from bodydyn.errors import BodydynError, InputError
from bodydyn.model.dynamics import Mechanism

BACK_ENDS = {".xml": "mujoco", ".mjcf": "mujoco", ".osim": "opensim", ".biomod": "biorbd"}


def is_muscle_model(source: str) -> bool:
    return source.lower() == "myoarm" or Path(source).suffix.lower() in BACK_ENDS


def load_muscle_model(source: str, base_pose: Array | None = None) -> Mechanism:
    """`source` is "myoarm" or a file. `base_pose` places its world, turned to have z up."""
    if not is_muscle_model(source):
        raise InputError(
            f"'{source}' is neither myoarm nor a file ending in {', '.join(BACK_ENDS)}."
        )
    extra = BACK_ENDS.get(Path(source).suffix.lower(), "mujoco")
    if source.lower() != "myoarm" and not Path(source).is_file():
        raise InputError(f"There is no file '{source}'.")
    try:
        back_end = import_module(f"{__name__}.with_{extra}")
        mechanism: Mechanism = back_end.load(source, np.eye(4) if base_pose is None else base_pose)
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
