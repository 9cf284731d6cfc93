"""Write pages, with their figures and downloads, as files that need no server and no network."""

import base64
import json
import posixpath
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import jinja2
from markupsafe import Markup

from passlab.report import wording
from passlab.report.blocks import Page, Plot, Section
from passlab.report.latex import Part
from passlab.report.plots import canvas
from passlab.report.table import Table, joined
from passlab.results.writer import slug
from passlab.support.errors import PasslabError

HEADLINES = "headlines.txt"
MOST_INLINE_ROWS = 600  # a longer table gets a page of its own

_MARK = "passlab.js"
_DOWNLOADS = "downloads.js"
_LARGEST_COPY = 1 << 20  # bytes of a stored file that the page holds for saving
_HERE = Path(__file__).parent
_PAGES_WITH_PDF = ("overview", "experiment", "history")


class Site:
    def __init__(self, root: Path, *, paper: bool) -> None:
        self.root = root
        self.paper = paper
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(_HERE / "templates"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters["kind"] = lambda block: type(block).__name__
        environment.filters["short"] = wording.short
        self._template = environment.get_template("page.html")
        (root / "figures").mkdir(parents=True)
        for asset in (_HERE / "static").iterdir():
            shutil.copyfile(asset, root / asset.name)

    def add(self, page: Page) -> None:
        page = replace(page, sections=[section for section in page.sections if section.blocks])
        files = PageFiles(self, page)
        self.write(
            f"{page.folder}/index.html", self._template.render(page=page, files=files).encode()
        )
        if files.offered:  # a page opened from disk can load a script, but can read no other file
            self.write(
                f"{page.folder}/{_DOWNLOADS}", f"offer({json.dumps(files.offered)});".encode()
            )

    def write(self, name: str, content: bytes) -> None:
        self._prepared(name).write_bytes(content)

    def copy(self, source: Path, name: str) -> None:
        shutil.copyfile(source, self._prepared(name))

    def _prepared(self, name: str) -> Path:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


@contextmanager
def publishing(output: Path, *, paper: bool) -> Iterator[Site]:
    """A site that takes the place of `output` once it is complete. Only a report is replaced."""
    output = output.resolve()
    in_use = output.is_file() or any(not path.is_dir() for path in output.rglob("*"))
    if in_use and not (output / _MARK).is_file():
        raise PasslabError(f"{output} holds something other than a report; name another folder")
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output.parent, prefix=f".{output.name}.") as scratch:
        site = Site(Path(scratch, "new"), paper=paper)
        yield site
        if output.exists():
            output.rename(Path(scratch, "old"))
        site.root.rename(output)


class Download(NamedTuple):
    format: str
    url: str
    name: str  # under which it is saved


@dataclass(frozen=True)
class Drawn:
    svg: Markup
    downloads: list[Download]


class PageFiles:
    """The template's means to link to other files, and to write those that its page offers.

    `offered` has each by its address: a table in parts, and any other file in base 64.
    """

    def __init__(self, site: Site, page: Page) -> None:
        self._site = site
        self._page = page
        self._up = posixpath.relpath("/", f"/{page.folder}")
        self.paper = site.paper
        self.offered: dict[str, str | list[Part]] = {}

    def url(self, name: str) -> str:
        return name if self._up == "." else f"{self._up}/{name}"

    def page_url(self, folder: str) -> str:
        if folder.startswith("#"):
            return folder
        return self.url(f"{folder}/index.html".removeprefix("./"))

    def stored(self, name: str) -> str:
        """The address of a file that the site has."""
        if (self._site.root / name).stat().st_size < _LARGEST_COPY:
            self.offered[self.url(name)] = _encoded((self._site.root / name).read_bytes())
        return self.url(name)

    def draw(self, plot: Plot) -> Drawn:
        with_pdf = self._site.paper or self._page.kind in _PAGES_WITH_PDF
        formats = canvas.export(
            plot.draw, ("svg", "pdf") if with_pdf else ("svg",), paper=self.paper
        )
        downloads = [
            self._offer(suffix.upper(), "figures", plot.name, suffix, content)
            for suffix, content in formats.items()
        ]
        return Drawn(Markup(canvas.for_page(formats["svg"].decode(), self.page_url)), downloads)

    def downloads(self, table: Table) -> list[Download]:
        return [
            self._offer("CSV", "tables", table.name, "csv", table.csv()),
            self._offer("LaTeX", "tables", table.name, "tex", table.latex()),
        ]

    def moved(self, table: Table) -> str:
        """The address of a long table's own page, or nothing if it fits on this one."""
        page = self._page
        is_linked = any(row[0].anchor for row in table.rows)
        if len(table.rows) <= MOST_INLINE_ROWS or page.kind == "table" or is_linked:
            return ""
        folder = f"{page.folder}/tables/{slug(table.name)}".removeprefix("./")
        trail = [*page.trail, (page.title, page.folder)]
        self._site.add(Page(folder, "table", table.title, [Section("", [table])], trail))
        return self.page_url(folder)

    def _offer(
        self, format: str, place: str, name: str, suffix: str, content: bytes | list[Part]
    ) -> Download:
        url, page = f"{place}/{slug(name)}.{suffix}", self._page
        data = content if isinstance(content, bytes) else joined(content).encode()
        self._site.write(f"{page.folder}/{url}", data)
        self.offered[url] = _encoded(content) if isinstance(content, bytes) else content
        titles = [title for title, _ in page.trail[1:]]
        titles += [page.title] * (page.kind not in ("overview", "table", "history"))
        titles += [page.title] * (page.kind == "history" and not titles)
        words = (re.sub(r"[^\w=.]+", "-", word)[:40] for word in (*titles, name))
        return Download(format, url, f"{'-'.join(words)}.{suffix}")


def _encoded(content: bytes) -> str:
    return base64.b64encode(content).decode()
