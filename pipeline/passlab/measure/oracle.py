"""Runs a trusted build, to learn what the others must print and write."""

from dataclasses import replace
from pathlib import Path

from passlab.measure import cores
from passlab.measure.runner import RunFailed, Runner
from passlab.measure.snapshot import Snapshot
from passlab.model.runs import RunSpec, Subject
from passlab.support import trees


def held_to(spec: RunSpec, oracle: Subject, folder: Path) -> RunSpec | RunFailed:
    """The spec that holds variants to the oracle's output and files, which are kept in `folder`.

    The oracle too must end with the spec's own status. `folder` must not exist yet.
    """
    with trees.scratch() as scratch:
        own = replace(spec, expected_output=None, expected_files=None)
        frozen = Snapshot(scratch / "given").of_subject(replace(oracle, spec=None), own)
        runner = Runner(frozen, scratch / "00000")
        try:
            runner.link()
            runner.check_ended(runner.launch(cores=cores.candidates("auto")))
        except RunFailed as failed:
            name = oracle.name
            return RunFailed(failed.status, f"{name} {failed.message}", f"{name} {failed.log}")
        answer = runner.last_answer().keep(folder)
    return replace(spec, expected_output=answer.printed, expected_files=folder / answer.FILES)
