"""`bodydyn demo`."""

from importlib import import_module
from typing import Any

import click

from bodydyn.cli.output import deliver, output_options


@click.command()
@click.option("--scene", type=click.Choice(["robot", "human"]), default="robot", show_default=True)
@click.option("--seed", default=0, type=click.IntRange(0), help="Another body and plate.")
@output_options
def demo(scene: str, seed: int, **given: Any) -> None:
    """The whole chain on a simulated body: plate, IMUs, inertial parameters and capacity."""
    from tqdm import tqdm

    chain, results = (
        import_module(f"bodydyn.workflows.demo.{scene}{end}") for end in ("", "_results")
    )
    with tqdm(total=chain.STEPS, leave=False, disable=None, bar_format="{bar:20} {desc}") as bar:

        def announce(step: str) -> None:
            bar.n += 1
            bar.set_description_str(step)

        outcome = chain.run(seed, announce)
    summary = results.summary(outcome)
    brief = results.brief(summary)
    deliver(given, summary, lambda: [brief, *results.sections(outcome)], brief, outcome.warnings)
