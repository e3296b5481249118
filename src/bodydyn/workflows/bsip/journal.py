"""A recording's copy on disk, in plain CSV, which grows as the samples come."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from bodydyn.arrays import Array
from bodydyn.errors import InsufficientDataError
from bodydyn.formats.plain_csv import PLATE, append_plain_csv, motion_columns
from bodydyn.workflows.recorder import Recorder

OVERLAP = 1.0  # s read again, for the signals that lag behind the positions


class Journal:
    def __init__(self, folder: Path, number: int, recorder: Recorder, joints: list[str]) -> None:
        safe = re.sub(r"[^\w-]+", "_", recorder.name)[:60]
        self.folder, self._recorder, self._joints = folder / f"{number:03}_{safe}", recorder, joints
        self._written: dict[str, float] = {}

    @property
    def trial(self) -> str:
        """As `bodydyn identify` takes it from within `folder`."""
        return ",".join(self._written)

    def catch_up(self) -> None:
        with suppress(InsufficientDataError):  # something has yet to come
            new = self._recorder.finish(self._written.get("positions.csv", -np.inf) - OVERLAP)
            positions = new.positions
            self._add(
                "positions.csv",
                motion_columns(positions.times, self._joints, position=positions.values),
            )
            if new.base:
                self._add("base.csv", motion_columns(new.base.times, [], new.base.values))
            if new.torques:
                self._add(
                    "efforts.csv",
                    motion_columns(new.torques.times, self._joints, effort=new.torques.values),
                )
            for number, plate in enumerate(new.plates, 1):
                channels = {f"p1_{name}": own for name, own in zip(PLATE, plate.values.T)}
                self._add(f"plate_{number}.csv", {"t": plate.times, **channels})

    def _add(self, name: str, columns: dict[str, Array]) -> None:
        fresh = columns["t"] > self._written.get(name, -np.inf)
        if fresh.any():
            append_plain_csv(self.folder / name, {key: own[fresh] for key, own in columns.items()})
            self._written[name] = float(columns["t"][-1])
