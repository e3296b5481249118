"""What any recorded file comes to, in bodydyn's units and conventions."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bodydyn.arrays import Array
from bodydyn.signals.series import Series


@dataclass(frozen=True, eq=False)
class PlateRecording:
    wrench: Series
    """On the subject, about the centre of the top surface, z up."""
    pose: Array = field(default_factory=lambda: np.eye(4))
    """Of that frame in the lab."""
    size: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False)
class SensorRecording:
    plates: list[PlateRecording] = field(default_factory=list)
    joints: list[str] = field(default_factory=list)
    joint_signals: dict[str, Series] = field(default_factory=dict)
    """"position", "velocity" and "effort", where present, each over all of `joints`."""
    imus: dict[str, Series] = field(default_factory=dict)
    """By link: specific force, then angular velocity."""

    def spelled_as(self, joints: Sequence[str], links: Sequence[str]) -> "SensorRecording":
        """With a model's names in place of those that differ from them only in letter case."""
        return replace(
            self,
            joints=[_spelling(name, joints) for name in self.joints],
            imus={_spelling(name, links): series for name, series in self.imus.items()},
        )


def _spelling(name: str, known: Sequence[str]) -> str:
    matches = [other for other in known if other.casefold() == name.casefold()]
    return matches[0] if len(matches) == 1 else name
