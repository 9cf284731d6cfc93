"""The terminal during a run: a line for each finished job, in place of Snakemake's ten, and one
now and then for the stage that a long build is in.

Only the terminal is filtered. Snakemake's log file, and its dry runs, keep everything.
"""

import logging
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from passlab.support import activity
from passlab.workflow.layout import DOING

_CHATTER = ("job_info", "group_info", "job_started", "progress")


def show(labels: Mapping[str, str]) -> None:
    """`labels` says what each job does, by one of its outputs."""
    for handler in logging.getLogger("snakemake.logging").handlers:
        if handler.name == "DefaultStreamHandler":
            handler.addFilter(progress := _Progress(labels))
            activity.show(progress.doing)


class _Progress(logging.Filter):
    def __init__(self, labels: Mapping[str, str]) -> None:
        super().__init__()
        self._labels, self._done = labels, 0
        self._running: dict[int, str] = {}

    def doing(self) -> dict[str, str]:
        found = {}
        for output in list(self._running.values()):
            with suppress(OSError):
                found[self._labels[output]] = Path(output).with_suffix(DOING).read_text()
        return found

    def filter(self, record: logging.LogRecord) -> bool:
        details = vars(record)
        event = str(details.get("event"))
        if event == "job_info":
            for output in filter(self._labels.__contains__, details["output"]):
                self._running[details["jobid"]] = output
        if event == "job_finished":
            if output := self._running.pop(details["job_id"], None):
                self._done += 1
                label = self._labels[output]
                print(f"[{self._done}/{len(self._labels)}] {label}", file=sys.stderr)
            return False
        return event not in _CHATTER and not _is_noise(record)


def _is_noise(record: logging.LogRecord) -> bool:
    """The failure of `check` says only that programs failed, which the summary tells better."""
    message = record.getMessage()
    of_check = vars(record).get("rule_name") == "check" or "workflow.job check " in message
    return of_check or message.startswith("Select jobs")
