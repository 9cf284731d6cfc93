"""The `passlab` command. It loads only the subcommand in use, and turns errors into statuses."""

import importlib
import pkgutil
import signal
import sys

import typer

from passlab import commands
from passlab.support.cache import space
from passlab.support.errors import PasslabError


def _application(first_word: str) -> typer.Typer:
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

    @app.callback()
    def passlab() -> None:
        """Measure what a compiler pass does to frame sizes, run time and the garbage collector."""

    names = [m.name for m in pkgutil.iter_modules(commands.__path__) if m.name[0] != "_"]
    for name in [first_word] if first_word in names else names:
        module = importlib.import_module(f"{commands.__name__}.{name}")
        app.command(name)(module.command)
    return app


def main() -> None:
    # Unwinding ends the tools in progress and removes their unfinished files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        _application("".join(sys.argv[1:2]))(prog_name="passlab")
    except PasslabError as error:
        print(f"passlab: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except OSError as error:
        subject = error.filename2 or error.filename
        print(f"passlab: {f'{subject}: {error.strerror}' if subject else error}", file=sys.stderr)
        sys.exit(PasslabError.exit_status)
    finally:
        space.release()
