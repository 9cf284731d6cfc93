"""What the manual's pages hold: code blocks, commands, links and anchors."""

import re
import shlex
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]

_FENCE = re.compile(r"^```(\w*)\n(.*?)^```\n?", re.DOTALL | re.MULTILINE)
_INLINE_COMMAND = re.compile(r"`((?:passlab|snakemake|make|pytest|python|\.ci/\S+)(?: [^`]*)?)`")


def page(name):
    return next(path for path in PAGES if path.name == name)


def blocks(text, language):
    return [body for found, body in _FENCE.findall(text) if found == language]


def prose(text):
    return _FENCE.sub("", text)


def block_commands(text):
    """The simple commands of the `sh` blocks and `console` sessions, in order, as typed."""
    lines = []
    for language, body in _FENCE.findall(text):
        if language == "sh":
            lines += body.replace("\\\n", " ").splitlines()
        elif language == "console":
            lines += re.findall(r"(?m)^\$ (.*)", body)
    typed = (re.sub(r"(^|\s)#.*", "", line) for line in lines)
    return [command.strip() for line in typed for command in line.split("&&") if command.strip()]


def inline_commands(text):
    return [" ".join(command.split()) for command in _INLINE_COMMAND.findall(prose(text))]


def words(command):
    """A command's words, without the variables that it sets."""
    return shlex.split(re.sub(r"^(\w+=\S* +)+", "", command))


def anchors(text):
    """The names that GitHub gives to the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(text))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(path):
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(path.read_text())))
    return [target for target in targets if "://" not in target]


def broken_links(path):
    return [target for target in links(path) if not _resolves(path, target)]


def _resolves(path, target):
    name, _, anchor = target.partition("#")
    file = path.parent / name if name else path
    return file.exists() and (not anchor or anchor in anchors(file.read_text()))


def first_column(text, heading):
    """The names in the first column of the first table under a heading."""
    table = re.search(r"(?m)(^\|.*\n)+", prose(text).partition(f"# {heading}\n")[2])[0]
    cells = (row.split("|")[1] for row in table.splitlines())
    return {name for cell in cells for name in re.findall(r"`([\w-]+)", cell)}
