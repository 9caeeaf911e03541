"""HTML for the report and the page. Templates escape everything that they are given."""

import base64
import io
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from ...palette import colour_of, ink_on, spoken
from ..verdict import counted

STAGE_COLOURS = {
    "green": "#6aa84f",
    "breakers": "#b5bd55",
    "turning": "#e8b84a",
    "pink": "#f0907a",
    "light red": "#e8583c",
    "red": "#c4210f",
}


def _paint(name: str, labels: Sequence[str] = ()) -> str:
    """The CSS variables that colour an element as a class or a grade."""
    colour = colour_of(name, labels)
    return f"--colour: rgb{colour}; --ink: rgb{ink_on(colour)}"


def _with_zone(time: datetime) -> str:
    offset = f"{time:%z}"
    return f"{time:%Y-%m-%d %H:%M} (UTC{offset[:3]}:{offset[3:5]})"


def templates_of(package: str) -> Environment:
    """The templates in a package's `templates` folder."""
    templates = Environment(
        loader=PackageLoader(package), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters.update(spoken=spoken, paint=_paint)
    return templates


TEMPLATES = templates_of("tomatoscope.lots.reports")
TEMPLATES.filters.update(counted=counted, with_zone=_with_zone)
TEMPLATES.globals.update(STAGE_COLOURS=STAGE_COLOURS)


def embedded(picture: Image.Image) -> str:
    content = io.BytesIO()
    picture.save(content, "JPEG", quality=85)
    return "data:image/jpeg;base64," + base64.b64encode(content.getvalue()).decode()


def render(template: str, **values: Any) -> str:
    return TEMPLATES.get_template(template).render(**values)
