import numpy as np
import pytest

pytest.importorskip("mujoco")

from support.reaching import KINDS, misses


@pytest.mark.parametrize("kind", KINDS)
def test_simulated_motions_end_at_the_vertices_of_a_short_horizon(kind):
    short, default = ([misses(kind, h, seed, 8) for seed in range(3)] for h in (0.005, 0.05))
    assert np.max(short) < 0.02
    assert np.median(default) < 0.15
