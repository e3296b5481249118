"""How uncertain each plate's calibration is, from the `calibration` topic beside its wrench."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from bodydyn.arrays import Array, finite
from bodydyn.plate import Calibration
from bodydyn.ros.node import LabNode
from bodydyn_ros.msg import PlateCalibration


class PlateErrors:
    def __init__(self, node: LabNode[Any], topics: Sequence[str], maps: Array) -> None:
        """`maps` take each topic's wrench to a recording's frame."""
        self._maps, self._errors = maps, np.zeros((len(topics), 36, 36))
        for number, topic in enumerate(topics):
            if topic.rpartition("/")[2] == "wrench":  # any other is not a force_plate node's output
                beside = topic.removesuffix("wrench") + "calibration"
                node.listen_latched(PlateCalibration, beside, partial(self._take, number))

    def present(self) -> list[Array]:
        return list(self._errors.copy()) if self._errors.any() else []

    def _take(self, number: int, message: PlateCalibration) -> None:
        stated = np.reshape(message.covariance, (36, -1)) if message.covariance else None
        own = Calibration(
            np.reshape(message.matrix, (6, 6)),
            covariance=stated,
            gain=message.gain,
            gain_error=message.gain_error,
        )
        moved = np.kron(self._maps[number], np.linalg.inv(self._maps[number]).T)
        errors = moved @ own.error_covariance @ moved.T
        self._errors[number] = finite("The calibration's covariance", errors, (36, 36))
