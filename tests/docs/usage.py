"""Check a command without running it: its subcommand, its options and the files that it names."""

import functools
import importlib.util
import re

import typer
from snakemake import cli as snakemake_cli

from passlab.experiment import config
from passlab.model import axes
from tests.docs.manual import REPOSITORY, words


def check(command):
    program, *arguments = words(command)
    program = program.removeprefix(".venv/bin/")
    if program in _CHECKS:
        _CHECKS[program](arguments)
    elif program.startswith(".ci/"):
        assert (REPOSITORY / program).is_file()
    else:
        assert program in ("cd", ".", "mkdir", "cmake") or program.startswith("./"), (
            f"no check for {program}"
        )


@functools.cache
def subcommand(name):
    assert (REPOSITORY / f"pipeline/passlab/commands/{name}.py").is_file(), f"no command {name}"
    app = typer.Typer(add_completion=False)
    app.command()(importlib.import_module(f"passlab.commands.{name}").command)
    return typer.main.get_command(app)


def _passlab(arguments):
    if arguments in ([], ["--help"]):
        return
    name, *rest = arguments
    command = subcommand(name)
    if "--" in rest:
        _snakemake(rest[rest.index("--") + 1 :])
        rest = rest[: rest.index("--")]
    # The parser alone, since a sentence may leave out a command's arguments.
    given, _, _ = command.make_parser(command.context_class(command)).parse_args(rest)
    for key in ("assignments", "sets", "against"):
        axes.parse_assignments(given.get(key) or ())
    if given.get("preset"):
        config.load(REPOSITORY, {"preset": given["preset"]})


def _snakemake(arguments):
    given = snakemake_cli.get_argument_parser().parse_args(arguments)
    config.load(REPOSITORY, snakemake_cli.parse_config(given.config))
    for profile in re.findall(r"--profile (\S+)", " ".join(arguments)):
        assert (REPOSITORY / profile / "config.yaml").is_file()
    rules = (REPOSITORY / "pipeline/passlab/workflow/rules.smk").read_text()
    for rule in given.forcerun or ():
        assert f"rule {rule}:" in rules


def _make(arguments):
    for target in arguments:
        assert re.search(rf"(?m)^{target}:|^{target.split('=')[0]} \?=", _read("Makefile"))


def _python(arguments):
    if not arguments:
        return
    flag, module, *rest = arguments
    assert flag == "-m"
    if not module.startswith("tests."):
        assert importlib.util.find_spec(module)
        return
    source = _read(module.replace(".", "/") + ".py")
    for option in re.findall(r"(?<!\S)--[\w-]+", " ".join(rest)):
        assert f'"{option}"' in source, f"{module} has no {option}"


def _pytest(arguments):
    for path in arguments:
        assert path.startswith("-") or (REPOSITORY / path.partition("::")[0]).exists()


def _pip(arguments):
    assert arguments[0] == "install"
    assert (REPOSITORY / arguments[1] / "pyproject.toml").is_file()


def _sbatch(arguments):
    check(arguments[arguments.index("--wrap") + 1])


def _read(name):
    return (REPOSITORY / name).read_text()


_CHECKS = {
    "passlab": _passlab,
    "snakemake": _snakemake,
    "make": _make,
    "python": _python,
    "pytest": _pytest,
    "pip": _pip,
    "sbatch": _sbatch,
}
