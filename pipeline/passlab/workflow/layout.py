"""The names of the files under results/work/, and the index by which a cluster's jobs find them.

Paths in the index and in job specifications are relative to the results folder.
"""

from pathlib import Path

from pydantic import BaseModel

from passlab.model import schema
from passlab.support.errors import PasslabError
from passlab.support.files import read_text

JOB = "passlab.workflow.job"  # the module that runs a job
REVISION = "passlab.workflow.revision"  # the one that a job asks things of a side's passlab
WORK = "work"
INDEX = f"{WORK}/index.json"
LOCK = f"{WORK}/lock"
MACHINE = f"{WORK}/machine.lock"  # exists only if all of the run's jobs share one machine
PASSED = f"{WORK}/passed"
KEPT = f"{WORK}/kept"  # measurements, by what was run
RUNS = "runs"
JOB_LOCK = "job.lock"
SEAL = ".seal"
SPEC = "job.json"
LOG = "{attempt}.log"
RECORD = "{attempt}.json"
DOING = ".doing"  # in place of a record's suffix: the stage that its job is in

STORED = (
    *(schema.MANIFEST, schema.TABLES_DIR, schema.PYPERF_DIR, schema.LOGS_DIR),
    *(schema.IR_DIR, schema.DETAILS_DIR, schema.CODE_DIR),
)
"""What the report is drawn from."""


class Node(BaseModel):
    """What Snakemake must know of a job, beyond its rule."""

    label: str
    kind: str = ""  # for the job's command, where a rule has several
    inputs: list[str] = []
    command: list[str] = []  # what runs it, if not this passlab
    toolchains: list[str] = []
    threads: int = 1  # the most that it can use
    mem_mb: int = 0
    runtime: int = 0


class Index(BaseModel):
    """A run's jobs by their records, and the records of its last two. `code` is what planned it."""

    nodes: dict[str, Node] = {}
    tables: str = ""
    report: str = ""
    code: str = ""


class ReportJob(BaseModel):
    history: Path | None


def read_index(results: Path) -> Index:
    return Index.model_validate_json(read_text(results / INDEX))


def check_ours(results: Path) -> None:
    """Refuse a folder in which a run would replace files that no run wrote."""
    if results.exists() and not results.is_dir():
        raise PasslabError(f"{results} is a file; the results need a folder")
    stored = (results / schema.MANIFEST, results / schema.TABLES_DIR / "builds.csv")
    if (results / INDEX).exists() or all(path.exists() for path in stored):
        return
    for name in (*STORED, schema.REPORT_DIR):
        if (results / name).exists():
            raise PasslabError(
                f"a run would replace {results / name}, which passlab did not write; "
                "give the results a folder of their own"
            )
