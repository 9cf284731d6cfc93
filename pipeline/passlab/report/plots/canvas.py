"""The figures' common look, and their export.

Every figure is one column of a paper wide, which also fits a phone. Colours come from the
constants here, so that a page can swap them for its theme's, and never carry a meaning alone.
"""

import io
import json
import math
import re
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Literal
from xml.etree import ElementTree

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator, NullLocator
from numpy.typing import NDArray

from passlab.model.axes import AXES
from passlab.report.wording import distinct, short

INK, MUTED, RULE, PAPER = "#1d2430", "#5b6573", "#dfe3e8", "#ffffff"
BETTER, WORSE, UNSURE = "#0b7a63", "#c2410c", "#8a6100"
SERIES = ("#6b7686", "#2563c9", "#c9701a", "#8a4fc7", "#13908f", "#c2427f")
MARKERS = "osD^vP"
HATCHES = ("////", "", "xxxx", "....")

# The style sheet's variable for each colour.
_VARIABLES = {
    INK: "ink",
    MUTED: "muted",
    RULE: "rule",
    PAPER: "card",
    BETTER: "better",
    WORSE: "worse",
    UNSURE: "unsure",
    **{colour: f"series-{index}" for index, colour in enumerate(SERIES)},
}

_COLOUR = re.compile("|".join(_VARIABLES))
_SVG, _HREF, _LINK = "{http://www.w3.org/2000/svg}", "{http://www.w3.org/1999/xlink}href", "link-"

WIDTH = 4.4  # inches, like every length here
ROW = 0.22
_BOTTOM = 0.48
_CHARACTER = 0.074
LONGEST_LABEL = 20

Entry = tuple[str, Artist]  # of a legend

_STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "text.color": INK,
    "text.parse_math": False,
    "axes.facecolor": "none",
    "axes.edgecolor": MUTED,
    "axes.labelcolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "xtick.labelsize": 8.5,
    "ytick.labelsize": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "figure.facecolor": "none",
    "grid.color": RULE,
    "grid.linewidth": 0.6,
    "hatch.linewidth": 0.6,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 4.5,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 4,
    "svg.fonttype": "none",
    "svg.hashsalt": "passlab",
}
_UNDATED: dict[str, dict[str, None]] = {
    "svg": dict.fromkeys(("Date", "Creator", "Format", "Type")),
    "pdf": dict.fromkeys(("CreationDate",)),
}


def export(draw: Callable[[], Figure], formats: Sequence[str], *, paper: bool) -> dict[str, bytes]:
    """With `paper`, PDFs embed TrueType fonts, which publishers ask for and which are slow."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        matplotlib.rcdefaults()  # a user's matplotlibrc may ask for LaTeX, or for other colours
        matplotlib.rcParams.update(_STYLE)
        matplotlib.rcParams["pdf.fonttype"] = 42 if paper else 3
        figure = draw()
        files = {suffix: io.BytesIO() for suffix in formats}
        for suffix, file in files.items():
            figure.savefig(file, format=suffix, metadata=_UNDATED[suffix])
    return {suffix: file.getvalue() for suffix, file in files.items()}


def link(artist: Artist, title: str, folder: str) -> None:
    """On a page, the artist has this title and leads to that page, if one is named."""
    link_points(artist, [(title, folder)])


def link_points(line: Artist, links: Sequence[tuple[str, str]]) -> None:
    """The same for each marker of a line, all of which must be drawn."""
    said = json.dumps([(short(title, 400), folder) for title, folder in links])
    line.set_gid(_LINK + said.encode().hex())


def _link(group: ElementTree.Element, name: str, url_of: Callable[[str], str]) -> None:
    links = json.loads(bytes.fromhex(name.removeprefix(_LINK)))
    targets = [group] if len(links) == 1 else list(group.iter(f"{_SVG}use"))
    for element, (title, folder) in (
        zip(targets, links, strict=False) if len(targets) == len(links) else ()
    ):
        inner = ElementTree.Element(element.tag, element.attrib)
        inner.extend(element)
        element.clear()
        element.tag = "a" if folder else "g"
        element.attrib.update({"href": url_of(folder)} if folder else {})
        ElementTree.SubElement(element, "title").text = title
        element.append(inner)


def for_page(svg: str, url_of: Callable[[str], str]) -> str:
    """The SVG as an element that takes its colours and font from the page."""
    root = ElementTree.fromstring(svg)
    for group in list(root.iter(f"{_SVG}g")):
        if (name := group.attrib.pop("id", "")).startswith(_LINK):
            _link(group, name, url_of)
    for element in list(root.iter()):
        element.tag = element.tag.rpartition("}")[2]
        element[:] = [child for child in element if child.tag != f"{_SVG}style"]
        if target := element.attrib.pop(_HREF, None):
            element.set("href", target)
        if style := element.get("style"):
            style = re.sub(r"font-family: [^;]*;? ?", "", style)
            element.set("style", _COLOUR.sub(lambda found: f"var(--{_VARIABLES[found[0]]})", style))
    return ElementTree.tostring(root, encoding="unicode")


def _without_shared_axis(labels: Sequence[str]) -> Sequence[str]:
    """If `axis=value` labels of one axis do not fit, their values alone say enough."""
    settings = [label for label in labels if "=" in label]
    names = {label.rpartition("=")[0] for label in settings}
    if len(names) == 1 and names <= AXES.keys() and max(map(len, settings)) > LONGEST_LABEL:
        return [label.rpartition("=")[2] for label in labels]
    return labels


def text_width(labels: Sequence[str]) -> float:
    return max(map(len, labels), default=0) * _CHARACTER + 0.12


def plane(
    height: float = 2.0, *, left: float = 0.66, right: float = 0.2, legend: Sequence[Entry] = ()
) -> tuple[Figure, Axes]:
    """Axes of a given height, below a legend. Fixed margins draw faster than a layout engine."""
    labels = distinct([label for label, _ in legend], 48)
    across = max(1, int(WIDTH / (text_width(labels) + 0.36)))
    top = 0.06 + 0.21 * math.ceil(len(labels) / across) + (0.06 if legend else 0)
    total = top + height + _BOTTOM
    figure = Figure(figsize=(WIDTH, total))
    axes = figure.add_axes(
        (left / WIDTH, _BOTTOM / total, 1 - (left + right) / WIDTH, height / total)
    )
    if legend:
        handles = [handle for _, handle in legend]
        figure.legend(
            handles,
            labels,
            loc="upper left",
            ncols=across,
            borderaxespad=0,
            columnspacing=1.2,
            handlelength=1.6,
            handletextpad=0.5,
        )
    return figure, axes


def rows(
    labels: Sequence[str],
    *,
    right: float = 0.25,
    step: float = ROW,
    legend: Sequence[Entry] = (),
    headings: Collection[int] = (),
    pages: Mapping[str, str] = {},
) -> tuple[Figure, Axes]:
    """Axes with a labelled row at y = 0, 1, ... from the top. Those at `headings` name the group
    below, and may run on across the grid. `pages` has the folders that labels lead to."""
    plain = ["" if y in headings else label for y, label in enumerate(labels)]
    shown = distinct(_without_shared_axis(plain), LONGEST_LABEL)
    left = text_width(shown)
    figure, axes = plane(step * (len(labels) + 0.4), left=left, right=right, legend=legend)
    axes.set_ylim(len(labels) - 0.3, -0.7)
    axes.yaxis.set_visible(False)
    axes.grid(axis="x")
    ground = {"facecolor": PAPER, "edgecolor": "none", "pad": 1}
    for y, (label, whole) in enumerate(zip(labels, distinct(labels, 48), strict=True)):
        look: Look = {"weight": "bold", "bbox": ground} if y in headings else {}
        if text := margin_text(axes, y, whole if y in headings else shown[y], **look):
            link(text, label, pages.get(label, ""))
    return figure, axes


def margin_span(axes: Axes, inset: float = 0) -> tuple[float, float]:
    """The figure's left and right edges, in the axes' coordinates."""
    box = axes.get_position()
    return (inset - box.x0) / box.width, (1 - inset - box.x0) / box.width


def margin_text(
    axes: Axes, y: float, text: str, *, right: bool = False, **style: Any
) -> Text | None:
    """Text at the figure's left or right edge, level with a row."""
    if not text:
        return None
    x, align = margin_span(axes, inset=0.012)[right], "right" if right else "left"
    where = axes.get_yaxis_transform()
    return axes.text(x, y, text, transform=where, ha=align, va="center", **style)


Look = dict[str, Any]
"""Keyword arguments for matplotlib's artists."""


def series(index: int) -> Look:
    """A colour and a shape. Past six series, the pairs differ and the markers are hollow."""
    turn, place = divmod(index, len(SERIES))
    style = {"color": SERIES[place], "marker": MARKERS[(place + turn) % len(MARKERS)]}
    return style | {"markerfacecolor": PAPER} if turn else style


def entry(label: str, look: Look) -> Entry:
    """A marker, with no line unless the look has one."""
    return label, Line2D([], [], **{"linestyle": "none", **look})


def key(labels: Sequence[str], linestyle: Literal["none", "solid"] = "none") -> list[Entry]:
    """The legend for series 0, 1, ..."""
    return [entry(label, series(n) | {"linestyle": linestyle}) for n, label in enumerate(labels)]


def ticks(axis: Axis, text: Callable[[float], str], at: Sequence[float] | None = None) -> None:
    axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]) if at is None else FixedLocator(at))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: text(value)))


def log_ticks(low: float, high: float, most: int = 5) -> Sequence[float]:
    """A few round values for a logarithmic axis."""
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    if high / low < 4:
        even = MaxNLocator(most - 1, steps=[1, 2, 5, 10]).tick_values(low, high)
        return [float(value) for value in even if low <= value <= high]
    for mantissas in ((1, 2, 5), (1, 3), (1,)):
        found = [m * 10.0**d for d in decades for m in mantissas if low <= m * 10.0**d <= high]
        if len(found) <= most:
            return found
    return found[:: math.ceil(len(found) / most)]


def log_axis(
    axes: Axes,
    values: NDArray[np.float64],
    which: str,
    text: Callable[[float], str],
    unit: float = 1,
) -> None:
    """One that holds the values, with ticks at round numbers of the unit."""
    low, high = float(values[values > 0].min()), float(np.nanmax(values))
    pad = max((high / low) ** 0.07, 1.02)
    axes.set(**{f"{which}scale": "log", f"{which}lim": (low / pad, high * pad)})
    places = [unit * tick for tick in log_ticks(low / pad / unit, high * pad / unit)]
    ticks(axes.xaxis if which == "x" else axes.yaxis, text, places)


def ratio_axis(axes: Axes, ratios: Sequence[float], which: str = "x", most: int = 4) -> None:
    """A logarithmic axis that holds the ratios and 1, with a line at 1."""
    logs = [math.log(ratio) for ratio in (*ratios, 0.99, 1.01) if 0 < ratio < math.inf]
    pad = (max(logs) - min(logs)) * 0.1
    low, high = math.exp(min(logs) - pad), math.exp(max(logs) + pad)
    axes.set(**{f"{which}scale": "log", f"{which}lim": (low, high)})
    (axes.axvline if which == "x" else axes.axhline)(1, color=MUTED, linewidth=0.8, zorder=1)

    def text(ratio: float) -> str:
        if high > 1.6 or low < 0.6:
            return f"{ratio:g}×"
        points = round((ratio - 1) * 100, 2)
        return f"{points:+g}%".replace("-", "−") if points else "0"

    ticks(axes.xaxis if which == "x" else axes.yaxis, text, log_ticks(low, high, most))
