"""What a page is made of. Blocks hold plain text, which only the template turns into markup."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from matplotlib.figure import Figure

from passlab.report.diffs import DiffLine
from passlab.report.headline import Sentence
from passlab.report.slots import Picture
from passlab.report.table import Table


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    note: str
    draw: Callable[[], Figure]


@dataclass(frozen=True)
class Gallery:
    """Side by side, where there is room."""

    items: Sequence[Plot | Table]


@dataclass(frozen=True)
class Choice:
    """Tables of which the reader sees one at a time."""

    prompt: str
    tables: Sequence[Table]


@dataclass(frozen=True)
class Answer:
    """An experiment's headlines, beside its main plot."""

    sentences: Sequence[Sentence]
    notes: Sequence[str]
    plot: Plot | None = None
    links: Sequence[tuple[str, str]] = ()  # text and page folder


@dataclass(frozen=True)
class Failure:
    where: str
    variants: Sequence[str]
    link: str
    status: str
    message: str
    log: str  # its start and end
    log_file: str  # all of it, relative to the report


@dataclass(frozen=True)
class Listing:
    """Text to copy, such as commands."""

    title: str
    text: str
    open: bool = True


@dataclass(frozen=True)
class Notice:
    title: str
    lines: Sequence[str]


@dataclass(frozen=True)
class Facts:
    pairs: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Links:
    """Links to files, relative to the report."""

    title: str
    pairs: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Pictures:
    sides: Sequence[tuple[Picture, Table, Plot]]


@dataclass(frozen=True)
class Diff:
    lines: Sequence[DiffLine]


Block = (
    Table | Choice | Gallery | Answer | Failure | Listing | Notice | Facts | Links | Pictures | Diff
)


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    note: str = ""
    link: str = ""


@dataclass(frozen=True)
class Page:
    folder: str  # of its index.html, relative to the report; "." for the first page
    kind: str
    title: str
    sections: Sequence[Section]  # those without blocks are left out
    trail: Sequence[tuple[str, str]] = ()  # titles and folders of the pages above
    subtitle: str = ""
