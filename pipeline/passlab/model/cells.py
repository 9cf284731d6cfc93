"""A program under a variant, and what its build leaves.

In a comparison these records pass between two versions of passlab, so a field may be added, with a
default, and any other change needs a new PROTOCOL.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel

from passlab.model import schema
from passlab.model.rebuilds import Origin
from passlab.model.runs import Subject

PROTOCOL = 3

# In a build's folder.
EXECUTABLE = "program"
LINKABLE = "linkable"
WORKING_COPY = "copy"
TWIN = "twin"
OPTIMISED = "optimised.json.gz"  # by source or "", the IR and LLVM's commentary on making it


class Cell(BaseModel):
    """One variant of one program in one experiment: a row of the builds table.

    build     the name of its recipe, and once it has a job, the record of that
    settings  its axis columns; `columns` has the others that the plan decides
    subject   how to run it, with paths that start in its build's folder; no spec if it is not run
    given     the states of the files that its runs are given
    named     other files that its command, arguments and environment name
    oracle    the build whose output and files stand in for a missing expected output
    relinker  the command that relinks it, if that takes another passlab than the one that times it
    """

    experiment: str
    program: str
    variant: str
    build: str
    size: str = ""
    settings: dict[str, str] = {}
    columns: dict[str, str] = {}
    subject: Subject = Subject("")
    given: dict[str, str] = {}
    named: list[Path] = []
    oracle: "Cell | None" = None
    relinker: tuple[str, ...] = ()

    @property
    def key(self) -> tuple[str, str, str]:
        return self.experiment, self.program, self.variant

    @property
    def with_oracle(self) -> list["Cell"]:
        return [self, self.oracle] if self.oracle else [self]


class BuildFailure(BaseModel):
    """`command` fails in the same way, and `evidence` is for the log alone."""

    cause: str
    stage: str = ""
    command: str = ""
    evidence: str = ""

    @property
    def log(self) -> str:
        again = self.command and f"To reproduce: {self.command}"
        return "\n".join(filter(None, [self.cause, self.evidence, again]))


class Built(BaseModel):
    """What a build job leaves. `ir` and `slots` name files in its folder.

    `live` has the states of the files that running or relinking it reads where they lie, and
    `identity` covers those and all that was built. `peers` says how a peer was configured, and
    `read` lists the files that its tools read outside the cache. `origins` has the stages that its
    passlab can do again to be timed. `executable` is that of a `build` command, in the folder.
    `marked`, `parts` and `passes` are as in the compiler's build.
    """

    failure: BuildFailure | None = None
    digest: str = ""
    metrics: dict[str, int | float] = {}
    functions: Sequence[Mapping[str, str | int | float | None]] = []
    symbols: dict[str, str] = {}
    ir: str | None = None
    slots: str | None = None
    tools: dict[str, str] = {}
    peers: dict[str, dict[str, str]] = {}
    live: dict[str, str] = {}
    identity: str = ""
    read: list[str] = []
    origins: dict[str, Origin] = {}
    executable: str = ""
    marked: bool = False
    parts: dict[str, str] = {}
    passes: dict[str, float] = {}

    @property
    def status(self) -> str:
        return schema.BUILD_FAILED if self.failure else schema.OK
