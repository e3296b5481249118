"""How often the 95 % inner force polytope lies inside the true one, and how much of it is kept."""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.inner import inner_trial

if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool:
        for name, count, options in (
            ("Torques and the plate", 200, {}),
            ("The plate alone", 200, {"torques": False}),
            ("The plate alone, taken as exact", 40, {"torques": False, "plate_known": False}),
        ):
            rows = np.vstack(
                [*pool.map(partial(inner_trial, **options), range(1000, 1000 + count))]
            )
            inside, volume = rows[:, 0].mean(), np.median(rows[:, 1])
            print(f"{name}, {count} runs: inside {inside:.1%}, with {volume:.1%} of the volume")
