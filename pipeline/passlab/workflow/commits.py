"""A range of commits as one run of the workflow, in which each is timed against one anchor."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from passlab.analysis import summaries
from passlab.experiment import manifest
from passlab.experiment.gathering import TablesJob
from passlab.experiment.revisions import Pairs
from passlab.model import schema
from passlab.results import history
from passlab.results.ancestry import NAME_LENGTH
from passlab.results.reader import load
from passlab.support.errors import PasslabError
from passlab.support.git import Repository
from passlab.workflow import comparison, workshop
from passlab.workflow.comparison import Judging
from passlab.workflow.side import Side, Unplanned

MOST_COMMITS = 500
_ANCHOR = schema.BASE
_OF_A_FAILURE = ["experiment", "program", "variant", "status", "message"]
# Nothing here is shown but the summaries.
_ONLY_RUNS = {"profile_s": 0, "pause_runs": 0, "compile_time": "off"}


def record(
    span: str,
    anchor: str | None,
    folder: Path,
    overrides: Mapping[str, Any],
    options: Sequence[str],
) -> list[str]:
    """Add the commits to the history in `folder`. Gives a line for each thing that failed."""
    workshop.check(options)
    repository = Repository.holding(Path.cwd(), "--commits takes git commits")
    start, commits = _range(repository, span)
    base = repository.existing(anchor) if anchor else _earlier_anchor(repository, folder) or start
    commits = [commit for commit in commits if commit != base]
    if not commits:
        raise PasslabError(f"--commits: {span} has no commit but the anchor")
    with workshop.opened(repository, [base, commits, repr(overrides)], options) as shop:
        first = shop.plan(_ANCHOR, "the anchor", base, overrides)
        sampling, judging = comparison.sampling_of(first).overlaid(_ONLY_RUNS), Judging()

        def plan(commit: str) -> tuple[Side, Pairs] | str:
            try:
                head = shop.plan(commit, "commit", commit, overrides)
                return head, comparison.paired(first, head, f"@{commit[:NAME_LENGTH]}")
            except Unplanned as error:
                return str(error)

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            plans = dict(zip(commits, pool.map(plan, commits), strict=True))
        problems = [one for one in plans.values() if isinstance(one, str)]
        planned = {commit: one for commit, one in plans.items() if not isinstance(one, str)}
        if not planned:
            raise PasslabError(problems[0])
        every, jobs = Pairs([], {}, {}), []
        for commit, (head, pairs) in planned.items():
            shop.refuse_named(shop.trees(_ANCHOR, commit), first, head)
            jobs += comparison.add_timing(shop.graph, first, head, pairs, sampling, judging)
            every.cells.extend(pairs.cells)
            every.experiments.update(pairs.experiments)
            every.settings.update(pairs.settings)
        sides = [*(head for head, _ in planned.values()), first]
        outline = comparison.outline(every, sampling, judging, (first.label, span), sides)
        shop.graph.add_results(
            TablesJob(outline=outline, cells=every.cells, measured=jobs, for_a_report=False)
        )
        shop.run()
        for commit, (head, _) in planned.items():
            shop.refuse_read(shop.trees(_ANCHOR, commit), first, head)
        results = load(shop.graph.results)
        facts = [
            (manifest.commit(Path.cwd(), c), list(p.experiments)) for c, (_, p) in planned.items()
        ]
        summaries.append_anchored(results, folder, manifest.commit(Path.cwd(), base), facts)
        failed = results.builds[~results.builds["status"].isin(schema.NO_FAILURE)]
        for name, program, role, status, message in failed[_OF_A_FAILURE].itertuples(index=False):
            commit = base[:NAME_LENGTH] if role == _ANCHOR else name.rpartition("@")[2]
            problems.append(f"{commit}: {program}: {status}: {message}")
    return list(dict.fromkeys(problems))


def _range(repository: Repository, span: str) -> tuple[str, list[str]]:
    """Its start, and the commits that follow along first parents."""
    start, dots, end = span.partition("..")
    if not (start and dots) or end.startswith("."):
        raise PasslabError(f"--commits takes a range such as v1.0..main, not '{span}'")
    start, end = repository.existing(start), repository.existing(end or "HEAD")
    commits = repository.git(
        "rev-list", "--first-parent", "--reverse", end, f"^{start}", "--"
    ).split()
    if not commits:
        raise PasslabError(f"--commits: {span} has no commit; the older end comes first")
    if len(commits) > MOST_COMMITS:
        raise PasslabError(
            f"--commits: {span} has {len(commits)} commits, and one run takes {MOST_COMMITS}. "
            "Give it in parts, which will share their anchor"
        )
    return start, commits


def _earlier_anchor(repository: Repository, folder: Path) -> str | None:
    commits = history.read(folder) if folder.exists() else []
    anchors = [one.anchor for commit in commits for one in commit.summaries if one.anchor]
    if anchors and not repository.find(anchors[-1]):
        raise PasslabError(
            f"{folder} is timed against {anchors[-1]}, which this clone lacks. Fetch it, or start "
            "new lines with --anchor"
        )
    return repository.find(anchors[-1]) if anchors else None
