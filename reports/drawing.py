"""Charts, drawn by matplotlib as SVG that can stand inside a page or in a file of its own."""

import io
import logging
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

from .wording import printable

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.figure import Figure

# What a card leaves of a phone's screen, in pixels. A chart no wider than this is never shrunk.
PHONE_WIDTH = 320
# These can be told apart on both a light and a dark page.
SERIES = ("#3b82f6", "#ea580c", "#0d9488", "#a855f7", "#ca8a04", "#ec4899", "#65a30d", "#78716c")
INK, GOOD, BAD, WARN = "#000000", "#15753a", "#c11f1f", "#935a00"
_PAGE_COLOURS = {
    INK: "currentColor",
    GOOD: f"var(--good, {GOOD})",
    BAD: f"var(--bad, {BAD})",
    WARN: f"var(--warn, {WARN})",
}
_STYLE: Any = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 12,
    "axes.titlesize": 12,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.5,
    "axes.axisbelow": True,
    "grid.color": INK,
    "grid.alpha": 0.15,
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.handlelength": 1.2,
    "legend.handletextpad": 0.4,
}
_MOST_ENLARGED = 1.25
_LONGEST_NAME = 40


def colour(number: int) -> str:
    return SERIES[number % len(SERIES)]


def shortened(name: str, longest: int = _LONGEST_NAME) -> str:
    """Cut the middle out of a name that is too long for one line of a chart."""
    start = longest // 3
    return name if len(name) <= longest else f"{name[:start]}…{name[start + 1 - longest :]}"


def add_key(figure: "Figure", marks: Sequence["Artist"], names: Sequence[str]) -> None:
    """Name the marks under the chart, one on a line."""
    if not marks:
        return
    legend = figure.legend(marks, ["-"] * len(marks), loc="outside lower left")
    # Set afterwards, since matplotlib would leave out a name that begins with an underscore.
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(shortened(name))


def svg(draw: Callable[["Figure"], None], description: str, height: int, width: int = PHONE_WIDTH) -> str:
    """Return what `draw` puts on a figure of that many pixels. `description` is its text alternative.

    Nothing is clipped, so `draw` must keep its data within the axes' limits. Black becomes the page's ink.
    """
    with _quiet():
        from matplotlib import style  # the import takes as long as a small run
        from matplotlib.figure import Figure

        with style.context(["default", _STYLE]):
            figure, file = Figure((width / 72, height / 72), layout="constrained"), io.StringIO()
            draw(figure)
            for artist in figure.findobj():
                artist.set_clip_on(False)
            figure.savefig(file, format="svg", transparent=True)
    root = _self_contained(ElementTree.fromstring(printable(file.getvalue())))
    root.attrib = {
        "xmlns": "http://www.w3.org/2000/svg",
        "viewBox": f"0 0 {width} {height}",
        "class": "plot",
        "role": "img",
        "aria-label": printable(description),
        "style": f"display: block; width: 100%; max-width: {_MOST_ENLARGED * width:g}px; overflow: visible; "
        "fill: currentColor; stroke-linejoin: round",
    }
    return ElementTree.tostring(root, encoding="unicode")


@contextmanager
def _quiet() -> Iterator[None]:
    """Keep matplotlib's remarks on its fonts and caches off the terminal: the browser draws the text."""
    logger = logging.getLogger("matplotlib")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)


def _self_contained(root: ElementTree.Element) -> ElementTree.Element:
    """Leave no id and no style sheet, since a page would share them among all its charts."""
    shapes = {f"#{each.get('id')}": each.attrib["d"] for each in root.iterfind(".//{*}defs/{*}path")}
    for parent in root.iter():
        parent[:] = [each for each in parent if not each.tag.endswith(("}defs", "}metadata"))]
    for element in root.iter():
        element.tag, element.tail = element.tag.partition("}")[2], None
        attributes = element.attrib
        attributes.pop("id", None)
        if element.tag == "use":
            element.tag = "path"
            attributes["d"] = shapes[attributes.pop("{http://www.w3.org/1999/xlink}href")]
            attributes["transform"] = f"translate({attributes.pop('x', 0)} {attributes.pop('y', 0)})"
        if element.tag != "text":
            element.text = None
        if "d" in attributes:
            attributes["d"] = re.sub(r"(?<=\.\d\d)\d+|\s+(?=\s)", "", attributes["d"])
        if "style" in attributes:
            attributes["style"] = _in_the_pages_style(attributes["style"])
    return root


def _in_the_pages_style(style: str) -> str:
    style = re.sub(r"'DejaVu Sans'[^;]*", "system-ui, sans-serif", style)
    return re.sub(r"#[0-9a-f]{6}", lambda found: _PAGE_COLOURS.get(found[0], found[0]), style)
