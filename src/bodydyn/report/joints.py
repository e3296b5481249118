"""A figure of joint motion with its uncertainty."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from bodydyn.arrays import Array
from bodydyn.report.figures import legend_above, literal, new_figure

MOST_JOINTS, MOST_POINTS = 40, 4000


def with_bands(
    joints: Sequence[str],
    sliding: Array,
    times: Array,
    positions: Array,
    sigmas: Array,
    reliable: Array,
) -> Figure:
    """A row for each joint: its position with a band, and its standard deviation."""
    count, kept = min(len(joints), MOST_JOINTS), slice(None, None, -(-len(times) // MOST_POINTS))
    figure, times = new_figure(1.0 + 1.4 * count), times[kept] - times[0]
    grid = figure.subplots(count, 2, sharex=True, squeeze=False, width_ratios=[2, 1])
    for j, (left, right) in enumerate(grid):
        scale, unit = (1e3, "mm") if sliding[j] else (180 / np.pi, "°")
        position, sigma = scale * positions[kept, j], scale * sigmas[kept, j]
        (line,) = left.plot(times, position, "C0", lw=1)
        left.set_ylim(left.get_ylim())  # a lost joint's band would flatten the line
        band = left.fill_between(times, position - 2 * sigma, position + 2 * sigma, alpha=0.3, lw=0)
        right.semilogy(times, sigma, "C0", lw=1)
        right.set_ylim(min(0.09, sigma.min()), max(11, sigma.max()))
        right.yaxis.set_major_formatter("{x:g}")
        right.yaxis.set_minor_formatter(NullFormatter())
        for axes, label in ((left, literal(joints[j])), (right, "σ")):
            shade = axes.fill_between(
                times, 0, 1, ~reliable[kept, j], color="C3", alpha=0.15, lw=0,
                transform=axes.get_xaxis_transform(),
            )  # fmt: skip
            axes.set_title(f"{label} ({unit})", size=9, loc="left")
            axes.grid(alpha=0.3)
    for axes in grid[-1]:
        axes.set_xlabel("time (s)")
    legend_above(figure, [line, band, shade], ["estimate", "± 2σ", "not reliable"])
    return figure
