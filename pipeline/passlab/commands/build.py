"""`passlab build`: one executable from sources, through the same cached stages as a run."""

import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from passlab.compiler.frontends.languages import apart_from_stubs
from passlab.compiler.frontends.ocaml import dune
from passlab.compiler.stages import pipeline
from passlab.model import axes
from passlab.model.request import BuildRequest
from passlab.model.runs import RunSpec
from passlab.support import activity
from passlab.support.errors import PasslabError
from passlab.support.files import replacing

if TYPE_CHECKING:
    from passlab.experiment.corpus import Program

_NAMES_TOOLCHAINS = re.compile(rb"^[^#\w\n]*toolchains\b", re.MULTILINE)
_STAGE_FILE = re.compile(rf"\d\d-(?:{'|'.join(stage.name for stage in pipeline.STAGES)})\.ll")


def command(
    sources: Annotated[
        list[Path],
        typer.Argument(
            metavar="SRC...",
            help="Files of OCaml, C, C++ or LLVM IR, or the folder of a program or a dune project.",
        ),
    ],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="EXE", help="The executable to write.")
    ],
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="AXIS=VALUE", help="Set an axis; may be repeated."),
    ] = None,
    keep: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save every stage's .ll in this folder.")
    ] = None,
    train: Annotated[
        str | None, typer.Option(metavar="SIZE", help="With pgo=on, the size to train on.")
    ] = None,
    executable: Annotated[
        str | None, typer.Option(metavar="TARGET", help="Which of a dune project's to build.")
    ] = None,
) -> None:
    """Build an executable. Policies, passes and collectors are those of ./config.yaml."""
    settings = axes.parse_assignments(assignments or ())
    if train and settings["pgo"] != "on":
        raise PasslabError("--train needs --set pgo=on")
    if keep and settings["lto"] == axes.NONE:
        raise PasslabError("--keep saves the IR of one module, and `lto: none` makes none")
    program = _program(sources)
    if program:
        request = program.request(settings)
    else:
        files, stubs = apart_from_stubs([*dict.fromkeys(source.absolute() for source in sources)])
        request = BuildRequest(sources=files, libraries=stubs, settings=settings)
    if executable and not dune.project_of(request.sources):
        raise PasslabError("--executable chooses among those of a dune project")
    request = request.model_copy(update={"executable": executable or request.executable})
    request = _with_definitions(request)
    pipeline.check_request(request)
    applicable = pipeline.applicable_axes(request.sources, request.runtime)
    for axis in map(axes.find, axes.changed(settings)):
        if axis.stage == "run":
            raise PasslabError(f"`{axis.name}` is set at run time, and changes no build")
        if axis.name not in applicable:
            raise PasslabError(f"`{axis.name}` needs a program with {' or '.join(axis.affects)}")
    if output.is_dir():
        raise PasslabError(f"{output}: is a folder; -o takes the name of the executable")
    if output.resolve() in map(Path.resolve, request.sources):
        raise PasslabError(f"{output}: the executable would overwrite a source")
    doing: dict[str, str] = {}
    activity.listeners.append(lambda stage: doing.update(build=stage))
    activity.show(doing.copy)
    if settings["pgo"] == "on":
        request = _trained(request, program, train)
    build = pipeline.build(request, _keeper(keep, request)) if keep else pipeline.build(request)
    _copy(build.executable, output)


def _program(sources: list[Path]) -> "Program | None":
    if len(sources) > 1 or not sources[0].is_dir():
        return None
    from passlab.experiment import corpus

    program = corpus.load_program(sources[0])
    if program.bench.run:
        raise PasslabError(f"{sources[0]}: this program is built by a command of its own")
    return program


def _trained(request: BuildRequest, program: "Program | None", size: str | None) -> BuildRequest:
    from passlab.experiment import corpus, training, workloads

    if program:
        spec = workloads.run_spec(program, size or program.training_size(corpus.DEFAULT_SIZE))
        return training.trained(request, spec, program.bench.env)
    if size:
        raise PasslabError("--train names a size in the bench.yaml of a program's folder")
    return training.trained(request, RunSpec(request.sources[0].name), {})


def _with_definitions(request: BuildRequest) -> BuildRequest:
    """With what this folder's config defines. That is read only if it can matter."""
    file, naming = Path("config.yaml"), [axis for axis in axes.AXES.values() if axis.section]
    built_in = all(request.settings[axis.name] in axis.values for axis in naming)
    if not file.is_file() or (built_in and not _NAMES_TOOLCHAINS.search(file.read_bytes())):
        return request
    from passlab.experiment import config

    project = config.load(Path.cwd())
    project.use_toolchains()
    sections = {axis.section: getattr(project.config, axis.section) for axis in naming}
    return request.model_copy(update=sections)


def _keeper(folder: Path, request: BuildRequest) -> Callable[[str, Path], None]:
    """Saves each IR file as it is made, so that a build that fails leaves the earlier ones."""
    folder.mkdir(parents=True, exist_ok=True)
    inputs = {source.resolve() for source in request.sources}
    for old in folder.iterdir():
        if _STAGE_FILE.fullmatch(old.name) and old.resolve() not in inputs:
            old.unlink()
    counts = {"modules": 0, "stages": 0}

    def keep(stage: str, file: Path) -> None:
        kind = "modules" if stage == "frontend" else "stages"
        counts[kind] += 1
        if stage == "frontend":
            saved = folder / "00-frontend" / f"{counts[kind]:02}-{file.name}"
        else:
            saved = folder / f"{counts[kind]:02}-{stage}.ll"
        if saved.resolve() in inputs:
            raise PasslabError(f"{saved}: --keep would overwrite a source; name another folder")
        _copy(file, saved)

    return keep


def _copy(source: Path, destination: Path) -> None:
    with replacing(destination) as scratch:
        shutil.copy(source, scratch)
