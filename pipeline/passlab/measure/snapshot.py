"""Takes one copy of each file that runs are given, so that all of them get the same."""

from dataclasses import replace
from pathlib import Path

from passlab.model.runs import RunSpec, Subject
from passlab.support import trees
from passlab.support.errors import PasslabError


class Snapshot:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._copies: dict[Path, Path] = {}
        folder.mkdir(parents=True)

    def of_spec(self, spec: RunSpec) -> RunSpec:
        return replace(
            spec,
            stdin=spec.stdin and self._copy(spec.stdin),
            inputs={name: self._copy(path) for name, path in spec.inputs.items()},
            expected_output=spec.expected_output and self._copy(spec.expected_output),
        )

    def of_subject(self, subject: Subject, spec: RunSpec) -> Subject:
        """The variant with a spec of its own: `spec`, unless it had one."""
        cwd = subject.cwd and self._copy(subject.cwd)
        return replace(subject, cwd=cwd, spec=self.of_spec(subject.spec or spec))

    def _copy(self, path: Path) -> Path:
        if path not in self._copies:
            if not path.exists():
                raise PasslabError(f"{path}: no such file")
            self._copies[path] = self._folder / str(len(self._copies))
            trees.copy(path, self._copies[path])
        return self._copies[path]
