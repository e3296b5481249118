"""Where a body is before its exciting motion, when no sensor says."""

from dataclasses import replace

import numpy as np

from bodydyn.arrays import Array
from bodydyn.bsip import Brief
from bodydyn.model import urdf
from bodydyn.model.body import Body
from bodydyn.model.human import anatomy


def usual_stance(text: str) -> list[str]:
    """Our own human stands on both feet. Of any other body, the user must say."""
    is_human = urdf.parse(text).get("name") == anatomy.NAME
    return [f"{side}_foot" for side in anatomy.SIDES] * is_human


def placed_to_start(text: str, base_pose: Array | None, brief: Brief) -> tuple[Body, Brief]:
    """Without a pose, a standing body is upright over the origin, with its soles at z = 0."""
    if feet := usual_stance(text):
        brief = replace(
            brief, stance=brief.stance or feet, start={**anatomy.STANDING, **brief.start}
        )
    if base_pose is None and brief.stance:
        from bodydyn.bsip.excitation.problem import Problem  # loads the collision library

        base_pose = np.eye(4)
        if support := Problem(Body(text), replace(brief, keep_out=())).support:
            base_pose[2, 3] = -support.floor
    return Body(text, base_pose), brief
