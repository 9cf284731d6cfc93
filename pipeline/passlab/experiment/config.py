"""The config: `config.yaml`, then other config files, the chosen preset, and the command line.

Each layer is laid over the last, and the result is checked as a whole before any work starts.
Relative paths are taken from the folder that holds `config.yaml`.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from passlab.experiment.corpus import DEFAULT_SIZE, Choice, comma_list
from passlab.model import axes
from passlab.model.request import Names, Policy, UserCollector, UserPass
from passlab.model.sampling import Sampling
from passlab.support import toolchains, yamlfile
from passlab.support.errors import PasslabError, suggest
from passlab.support.toolchains import JULIA_VERSION
from passlab.support.yamlfile import Document, Section

CONFIG_FILE = "config.yaml"
DEFAULT_PRESET = "default"
_COMMAND_LINE = Path("the command line")


class Harvest(Section):
    """Which Julia methods an experiment with `peer: julia` takes."""

    methods: int = Field(default=200, ge=1, le=100_000)
    seed: int = 0
    script: Path | None = None


class Experiment(Section):
    corpus: Names = ()
    programs: Choice = ()
    tags: Choice = ()
    size: str = DEFAULT_SIZE
    set: dict[str, str] = Field(default_factory=dict)
    vary: dict[str, Names] = Field(default_factory=dict)
    variants: dict[str, dict[str, str] | None] = Field(default_factory=dict)
    peer: Literal["ocamlopt", "julia"] | None = None
    harvest: Harvest = Harvest()

    @model_validator(mode="before")
    @classmethod
    def _no_bare_axis(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key in axes.AXES:
                raise ValueError(f"{key!r} is an axis: put it under `vary` or `set`")
        return data

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.vary and self.variants:
            raise ValueError("give `vary` or `variants`, not both")
        if self.peer == "julia" and self.corpus:
            raise ValueError("with `peer: julia` the methods come from `harvest`, not `corpus`")
        if self.peer != "julia" and "harvest" in self.model_fields_set:
            raise ValueError("`harvest` needs `peer: julia`")
        if self.peer != "julia" and not self.corpus:
            raise ValueError("an experiment needs a `corpus`, such as `corpus: ocaml`")
        return self


class Config(Section):
    experiments: dict[str, Experiment] = Field(default_factory=dict)
    policies: dict[str, Policy] = Field(default_factory=dict)
    passes: dict[str, UserPass] = Field(default_factory=dict)
    collectors: dict[str, UserCollector] = Field(default_factory=dict)
    sampling: Sampling = Sampling.model_validate({})
    toolchains: dict[str, Path] = Field(default_factory=dict)
    julia: str = JULIA_VERSION
    presets: dict[str, dict[str, Any] | None] = Field(default={}, exclude=True)
    preset: str = DEFAULT_PRESET
    programs: Choice = ()
    tags: Choice = ()
    static: bool = False
    results: Path = Path("results")
    history: Path | None = None


@dataclass(frozen=True)
class Project:
    """A checked config, the folder that its paths start from, and where each value was typed."""

    folder: Path
    config: Config
    document: Document

    def path(self, path: Path | str) -> Path:
        # Path.expanduser raises on an unknown user; like a shell, this leaves the name as typed.
        return self.folder / os.path.expanduser(path)  # noqa: PTH111

    def use_toolchains(self) -> None:
        """Point this process and its children at the installs that the config names."""
        for name, path in self.config.toolchains.items():
            os.environ[toolchains.variable(name)] = str(self.path(path))


def load(
    folder: Path, overrides: Mapping[str, Any] | None = None, files: Sequence[Path] = ()
) -> Project:
    """The project in `folder`. In `overrides`, `experiments` may be the names of those to run."""
    folder = folder.absolute()
    given = {key: _as_typed(value) for key, value in (overrides or {}).items()}
    chosen = [] if isinstance(given.get("experiments"), dict) else given.pop("experiments", [])
    document = _read_files(folder, files)
    document.overlay(Document(_COMMAND_LINE, {k: v for k, v in given.items() if k == "preset"}))
    _apply_preset(document)
    document.overlay(Document(_COMMAND_LINE, given))
    if chosen:
        _choose_experiments(document, comma_list(chosen))
    config = document.parse(Config)
    anchored = {
        axis.section: {
            name: own.anchored(folder) for name, own in getattr(config, axis.section).items()
        }
        for axis in axes.AXES.values()
        if axis.section
    }
    project = Project(folder, config.model_copy(update=anchored), document)
    _check(project)
    return project


def _as_typed(value: Any) -> Any:
    """Snakemake turns words into numbers and booleans; a config holds them as text."""
    if isinstance(value, Mapping):
        return {str(key): _as_typed(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_typed(item) for item in value]
    return None if value is None else str(value)


def _read_files(folder: Path, files: Sequence[Path]) -> Document:
    main = folder / CONFIG_FILE
    if not main.exists() and not files:
        raise PasslabError(f"there is no {CONFIG_FILE} in {folder}; `passlab init .` writes one")
    document = yamlfile.read(main) if main.exists() else Document(files[0])
    for file in files:
        layer = yamlfile.read(file)
        if "experiments" in layer.data:
            document.data.pop("experiments", None)
        document.overlay(layer)
    return document


def _presets(document: Document) -> Config:
    keys = {key: document.data.get(key) for key in ("preset", "presets")}
    return Document(document.path, keys, document.origins).parse(Config)


def _apply_preset(document: Document) -> None:
    config = _presets(document)
    if config.preset in config.presets:
        document.overlay(preset := document.part(("presets", config.preset)))
        own = preset.data.get("experiments")
        if isinstance(own, dict):  # one with no value is left out
            every = document.data["experiments"].items()
            document.data["experiments"] = {n: one for n, one in every if own.get(n, 1) is not None}
    elif config.preset != DEFAULT_PRESET:
        hint = suggest(config.preset, [DEFAULT_PRESET, *config.presets])
        raise document.error(("preset",), f"there is no preset {config.preset!r}: {hint}")


def _choose_experiments(document: Document, names: Sequence[str]) -> None:
    """Keep the named experiments, looking in the presets for those that are not in force."""
    layers = [document, *(document.part(("presets", name)) for name in _presets(document).presets)]
    homes = {
        name: layer
        for layer in reversed(layers)
        if isinstance(layer.data.get("experiments"), dict)
        for name, experiment in layer.data["experiments"].items()
        if experiment is not None or layer is document
    }
    chosen = {}
    for name in names:
        if name not in homes:
            document.parse(Config)  # A mistake in the file may be what hides the experiment.
            raise PasslabError(f"there is no experiment {name!r}: {suggest(name, homes)}")
        chosen[name] = homes[name].data["experiments"][name]
        origins = homes[name].origins.items()
        document.origins |= {w: origin for w, origin in origins if w[:2] == ("experiments", name)}
    document.data["experiments"] = chosen


def _check_collectors(project: Project) -> None:
    for name, own in project.config.collectors.items():
        if not own.folder.is_dir():
            place = ("collectors", name, "folder")
            raise project.document.error(place, f"{own.folder}: no such folder")
        for source in (source for source in own.sources if not source.is_file()):
            hint = suggest(source.name, (file.name for file in source.parent.glob("*.[cS]")))
            place = ("collectors", name, "sources")
            raise project.document.error(place, f"{source}: no such file: {hint}")


def _check(project: Project) -> None:
    _check_collectors(project)
    config, document = project.config, project.document
    if not config.experiments:
        raise document.error(("experiments",), "no experiment is defined under `experiments:`")
    for axis in filter(lambda axis: axis.section, axes.AXES.values()):
        for name in getattr(config, section := axis.section):
            if name.lower() in axis.values:
                raise document.error((section, name), f"{name!r} is built in; choose another name")
    for name, path in config.toolchains.items():
        try:
            toolchains.check_install(name, project.path(path))
        except PasslabError as error:
            raise document.error(("toolchains", name), str(error)) from None
