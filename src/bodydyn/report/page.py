"""Sections of text, tables and figures, as HTML or for a terminal."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from importlib.resources import files
from typing import TYPE_CHECKING

from bodydyn import __version__

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Table = Sequence[Sequence[str]]  # the header first


@dataclass(frozen=True)
class Section:
    heading: str
    text: str
    table: Table = ()
    figure: "Figure | None" = None


def render_html(title: str, sections: Sequence[Section]) -> str:
    """One file that needs no other. All text is escaped."""
    import jinja2

    environment = jinja2.Environment(autoescape=True, trim_blocks=True)
    environment.filters["png"] = _png
    template = files("bodydyn.report").joinpath("page.html").read_text(encoding="utf-8")
    page = environment.from_string(template)
    return page.render(title=title, sections=sections, version=__version__, date=date.today())


def render_text(table: Table) -> str:
    widths = [max(map(len, column)) for column in zip(*table)]
    rows = [table[0], ["-" * width for width in widths], *table[1:]]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def render_figure(figure: "Figure", kind: str) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format=kind, dpi=110)
    return image.getvalue()


def _png(figure: "Figure") -> str:
    return base64.b64encode(render_figure(figure, "png")).decode()
