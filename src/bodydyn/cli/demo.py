"""`bodydyn demo`."""

from typing import Any

import click

from bodydyn.cli.output import deliver, output_options


@click.command()
@click.option("--seed", default=0, type=click.IntRange(0), help="Another arm, payload and plate.")
@output_options
def demo(seed: int, **given: Any) -> None:
    """The whole chain on a simulated arm: plate, IMUs, inertial parameters and capacity."""
    from tqdm import tqdm

    from bodydyn.workflows.demo import results
    from bodydyn.workflows.demo.robot import STEPS, run_robot

    with tqdm(total=STEPS, leave=False, disable=None, bar_format="{bar:20} {desc}") as bar:

        def announce(step: str) -> None:
            bar.n += 1
            bar.set_description_str(step)

        outcome = run_robot(seed, announce)
    summary = results.summary(outcome)
    brief = results.brief(summary)
    deliver(given, summary, lambda: [brief, *results.sections(outcome)], brief)
