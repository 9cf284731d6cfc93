"""Put a whole report together: every page, the headlines, and copies of what the pages link to."""

from collections.abc import Sequence
from pathlib import Path

from passlab.model import schema
from passlab.report import code, details, headline
from passlab.report.blocks import Answer, Page, Section
from passlab.report.pages import common, experiment, function, overview, program, timeline
from passlab.report.site import HEADLINES, Site
from passlab.report.study import Names, Study
from passlab.results.history import Commit
from passlab.results.reader import stored_file


def assemble(
    site: Site,
    results_dir: Path,
    manifest: schema.Manifest,
    studies: Sequence[Study],
    commits: Sequence[Commit],
) -> None:
    histories = {}
    for study in studies:
        pictures = details.read(results_dir, study)
        explained = code.read(results_dir, study)
        site.add(experiment.page(study, {*pictures, *explained}))
        for page in program.pages(study, pictures, explained, results_dir):
            site.add(page)
        for page in function.pages(study, pictures, explained):
            site.add(page)
        if history := timeline.page(study.names, commits, common.trail(study)):
            site.add(history)
            histories[study.name] = history.folder
        for log in study.failures["log"].dropna().unique():
            if path := stored_file(results_dir, log):
                site.copy(path, common.log_name(log))
    stored = [results_dir / schema.TABLES_DIR / f"{name}.csv" for name in schema.TABLES]
    stored = [path for path in (*stored, results_dir / schema.MANIFEST) if path.exists()]
    for path in stored:
        site.copy(path, f"data/{path.name}")
    site.add(
        overview.page(manifest, studies, results_dir, histories, [path.name for path in stored])
    )
    site.write(HEADLINES, "".join(map(_headlines, studies)).encode())


def assemble_history(site: Site, commits: Sequence[Commit]) -> None:
    """A report of a history alone."""
    experiments = dict.fromkeys(one.experiment for commit in commits for one in commit.summaries)
    pages = [timeline.page(Names(name), commits, [common.HOME]) for name in experiments]
    sections = []
    for page in filter(None, pages):
        site.add(page)
        onward = Answer([], [page.subtitle], links=[("Its plots and steps", page.folder)])
        sections.append(Section(page.title, [onward], link=page.folder))
    site.add(Page(".", "overview", "History", sections))


def _headlines(study: Study) -> str:
    sentences = "".join(f"  {sentence}\n" for sentence in headline.for_terminal(study))
    return f"{study.label(study.name)}\n{sentences}"
