"""From a config to what will be built and run: a cell for each experiment, program and variant.

Planning builds nothing, fetches only the chosen programs' archives, and refuses all that it can
tell will not work. An axis that cannot affect a program is not varied for it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from passlab.compiler.gc import collectors
from passlab.compiler.stages import pipeline
from passlab.experiment import corpus, named, workloads
from passlab.experiment.config import Config, Project
from passlab.experiment.corpus import Entry, Program
from passlab.experiment.library import Library, check_tags, selected
from passlab.experiment.peers import ocamlopt, ordinary_c
from passlab.experiment.recipe import Recipe
from passlab.experiment.variants import Variant, variants_of
from passlab.model import axes
from passlab.model.axes import Settings
from passlab.model.cells import Cell
from passlab.support.errors import PasslabError
from passlab.support.yamlfile import Document, Where


@dataclass(frozen=True)
class Plan:
    """Within an experiment, the first cell of each program is its baseline."""

    project: Project
    variants: dict[str, list[Variant]] = field(default_factory=dict)
    cells: list[Cell] = field(default_factory=list)
    recipes: dict[str, Recipe] = field(default_factory=dict)  # by name


def make_plan(project: Project) -> Plan:
    project.use_toolchains()
    library = Library(project)
    plan = Plan(project)
    for name, experiment in project.config.experiments.items():
        programs = library.programs_of(name)
        ours = variants_of(project, name, programs)
        chosen = list(map(library.loaded, selected(project, experiment, programs)))
        narrowed = project.config.programs or project.config.tags
        _check_reach(project, name, ours, library.programs_of(name) if narrowed else chosen)
        for program in chosen:
            _add_cells(plan, name, program, ours)
        if not narrowed:
            check_tags(project, ("experiments", name, "tags"), experiment.tags, programs)
        if chosen or (experiment.peer == "julia" and not narrowed):
            plan.variants[name] = ours
        elif not narrowed:
            raise project.document.error(("experiments", name), f"{name} has no program to run")
    library.check_patterns(project.config.programs, project.config.tags)
    if not plan.variants:
        raise PasslabError("no program of these experiments has both such a name and such a tag")
    return plan


def _check_reach(
    project: Project, name: str, variants: Sequence[Variant], entries: Sequence[Entry]
) -> None:
    """An axis that no program of an experiment has would only seem to have been studied."""
    programs = [entry for entry in entries if isinstance(entry, Program)]
    if not programs or len(programs) < len(entries):  # what was not fetched may have any
        return
    reached = {axis for program in programs for axis in _defaults(program)}
    experiment = project.config.experiments[name]
    for axis in (a for variant in variants for a in variant.given or () if a not in reached):
        places: list[Where] = [("set", a) for a in experiment.set]
        places += [("vary", a) for a in experiment.vary]
        places += [("variants", v, a) for v, own in experiment.variants.items() for a in own or ()]
        where = next(place for place in places if str(place[-1]).lower() == axis)
        known = axes.AXES.get(axis)
        needs = " or ".join(known.affects) if known else "that axis in its bench.yaml"
        why = f"it needs a program with {needs}" if needs else "passlab builds none of them"
        message = f"`{axis}` reaches none of the programs of {name}: {why}"
        raise project.document.error(("experiments", name, *where), message)


def _add_cells(plan: Plan, name: str, program: Program, variants: Sequence[Variant]) -> None:
    config = plan.project.config
    size = config.experiments[name].size
    spec, given = workloads.run_spec(program, size), workloads.given(program, size)
    if not config.static:
        program.check_expected(size)

    def cell(variant: str, recipe: Recipe, **at_run_time: str) -> Cell:
        plan.recipes[recipe.name] = recipe
        subject = workloads.subject(recipe, spec, **at_run_time)
        names = {"experiment": name, "program": program.name, "variant": variant, "size": size}
        return Cell.model_validate(names | {"build": recipe.name, "subject": subject})

    for variant, settings, recipe, at_run_time in _applied(plan.project, name, program, variants):
        plan.cells.append(new := cell(variant, recipe, **at_run_time))
        new.settings, new.given = settings, given
        environment = new.subject.environment
        words = [*named.words_of(recipe, program.bench.run), *spec.args, *environment.values()]
        new.named = named.files(words, plan.project.folder)
        new.columns = {
            "language": program.language,
            "source_digest": spec.version,
            "build_command": recipe.build_command(),
            "run_command": recipe.run_command(size, environment),
        }
        new.columns |= {"trained_on": recipe.trained_on} if recipe.trained_on else {}
        if not (spec.expected_output or config.static) and (trusted := _oracle(recipe)):
            new.oracle = cell(trusted.label, trusted, env=at_run_time.get("env", axes.NONE))


def _applied(
    project: Project, name: str, program: Program, variants: Sequence[Variant]
) -> Iterator[tuple[str, Settings, Recipe, Settings]]:
    """The name, axis columns, recipe and run-time axes of each variant that differs for this
    program."""
    defaults, size = _defaults(program), project.config.experiments[name].size
    seen = set()
    for variant in variants:
        if variant.given is None:
            built, at_run_time = _apart(program, variant.of_peer)
            chosen = ocamlopt.toolchain()
            peer = Recipe(program=program, builder="ocamlopt", settings=built, toolchain=chosen)
            yield variant.name, variant.of_peer, peer, at_run_time
            continue
        effective = defaults | {a: value for a, value in variant.given.items() if a in defaults}
        if (key := tuple(effective.values())) in seen:
            continue
        seen.add(key)
        built, at_run_time = _apart(program, effective)
        try:
            recipe = _recipe(project, program, built, size)
            if recipe.request and "nursery" in at_run_time:
                collectors.check_settings(recipe.request.stage_settings | at_run_time)
        except PasslabError as error:
            message = f"{program.name} cannot be built as {variant.name}: {error}"
            raise project.document.error(("experiments", name), message) from None
        columns = axes.resolve() | variant.given if recipe.request else effective
        yield variant.name, columns, recipe, at_run_time


def _apart(program: Program, settings: Settings) -> tuple[Settings, Settings]:
    """The axes of the build, and those of the run."""
    ours = (axis for axis in settings if axis not in program.bench.axes)
    late = {axis: settings[axis] for axis in ours if axes.AXES[axis].stage == "run"}
    return {axis: value for axis, value in settings.items() if axis not in late}, late


def _defaults(program: Program) -> Settings:
    """The axes that can affect the program, each with its default."""
    if program.bench.run:
        return {"env": axes.NONE} | {a: values[0] for a, values in program.bench.axes.items()}
    applicable = pipeline.applicable_axes(program.sources, program.bench.runtime)
    return {axis: value for axis, value in axes.resolve().items() if axis in applicable}


def reference_recipe(program: Program) -> Recipe:
    """The build whose output is taken to be right: another compiler's, or else the default one."""
    project = Project(program.folder, Config(), Document(program.folder))
    default = _recipe(project, program, _apart(program, _defaults(program))[0])
    return _oracle(default) or default


def _oracle(recipe: Recipe) -> Recipe | None:
    program = recipe.program
    if program.reference == "ocamlopt":
        flags = {axis: value for axis, value in recipe.settings.items() if axis == "flags"}
        return Recipe(program=program, builder="ocamlopt", settings=flags)
    if program.reference != "ordinary" or not recipe.request:
        return None
    request = ordinary_c.simplified(recipe.request)
    kept = axes.changed(request.settings).keys() - {"lto"}
    settings = {axis: value for axis, value in recipe.settings.items() if axis in kept}
    return Recipe(program=program, builder="ordinary", settings=settings, request=request)


def _recipe(
    project: Project, program: Program, effective: Settings, size: str = corpus.DEFAULT_SIZE
) -> Recipe:
    if program.bench.run:
        for axis, value in effective.items():
            if value not in program.bench.axes[axis]:
                raise PasslabError(f"its {corpus.BENCH_FILE} has no value {value!r} of {axis}")
        return Recipe(program=program, builder="command", settings=effective, home=project.folder)
    settings = axes.resolve(effective)
    changed = axes.changed(settings)
    if "/" in settings["llvm"]:
        settings["llvm"] = str(project.path(settings["llvm"]))
    config = project.config
    request = program.request(
        settings,
        policies={n: p for n, p in config.policies.items() if n == settings["internalize"]},
        passes={n: p for n, p in config.passes.items() if n == settings["pass"]},
        collectors={n: c for n, c in config.collectors.items() if n == settings["collector"]},
    )
    pipeline.check_request(request)
    # A user's pass must meet the IR that it was written for, so none that runs after gets marks.
    if config.sampling.profile_s and all(own.when == "before" for own in request.passes.values()):
        request = request.model_copy(update={"marked": True})
    size = program.training_size(size) if settings["pgo"] == "on" else ""
    return Recipe(
        program=program, builder="passlab", settings=changed, request=request, trained_on=size
    )
