"""The page's HTML, styles and scripts. Templates escape everything that they are given."""

from collections.abc import Iterable
from importlib.resources import files
from typing import Any

from ..lots.reports import html as reports

STYLES = ("page.css", "viewer.css")
SCRIPTS = ("panel.js", "files.js", "camera.js", "viewer.js", "ruler.js", "webcam.js")


def _percent(share: float) -> str:
    return "under 1%" if share < 0.005 else f"{share:.0%}"


def _as_options(values: Iterable[str]) -> dict[str, str]:
    """The options of a control whose values are their own titles."""
    return {value: value for value in values}


TEMPLATES = reports.templates_of("tomatoscope.ui")
TEMPLATES.filters.update(percent=_percent, as_options=_as_options)


def render(template: str, **values: Any) -> str:
    return TEMPLATES.get_template(template).render(**values)


def _static(name: str) -> str:
    return (files("tomatoscope.ui") / "static" / name).read_text(encoding="utf-8")


def head() -> str:
    """The styles and the scripts. Gradio's own `css` argument would rewrite the selectors."""
    report_styles = f".gradio-container {{ {reports.render('style.css')} }}"  # nested, to outrank Gradio's resets
    styles = "\n".join([report_styles, *map(_static, STYLES)])
    scripts = "\n".join(["window.tomatoscope = {};", *map(_static, SCRIPTS)])
    return f"<style>{styles}</style><script>{scripts}</script>"
