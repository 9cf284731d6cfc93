"""Runs a user's Python function in a process of its own, where it can crash or be stopped.

user_function.py pass FILE:FUNCTION IN OUT      IR text to IR text
user_function.py policy FILE:FUNCTION IN OUT    a JSON list of names, to those that it preserves

OUT.reads gets the files that the function read or imported, and those that it would have.
"""

import importlib.util
import json
import os
import sys
import traceback
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any


def load(file: str, name: str) -> Any:
    # A cached .pyc can miss an edit made within a second of the last one.
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(Path(file).parent))
    loader = SourceFileLoader("passlab_user_code", file)
    spec = importlib.util.spec_from_loader(loader.name, loader)
    assert spec is not None
    module = sys.modules[loader.name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    if not callable(getattr(module, name, None)):
        sys.exit(f"{file} defines no function '{name}'")
    return getattr(module, name)


def apply(kind: str, reference: str, text: str) -> str:
    file, _, name = reference.rpartition(":")
    function = load(file, name)
    if kind == "policy":
        return json.dumps([symbol for symbol in json.loads(text) if function(symbol)])
    result = function(text)
    if not isinstance(result, str):
        sys.exit(f"{name} returned {type(result).__name__}; a pass returns the IR as a str")
    return result


class Files:
    """Hears of every file that this process opens."""

    def __init__(self) -> None:
        self.read: set[str] = set()
        self.written: set[str] = set()
        self.modules_before = set(sys.modules)
        sys.addaudithook(self.hear)

    def hear(self, event: str, details: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(details[0], int):
            is_written = details[2] & (os.O_WRONLY | os.O_RDWR)
            path = os.path.abspath(os.fsdecode(details[0]))  # noqa: PTH100 (a path may be long)
            (self.written if is_written else self.read).add(path)

    def report(self) -> list[list[str]]:
        names = sys.modules.keys() - self.modules_before
        sources = {getattr(sys.modules[name], "__file__", None) for name in names}
        system = (f"{Path(os.__file__).parent}/", "/proc/", "/sys/", "/dev/")
        paths = [
            path
            for path in filter(None, (self.read | sources) - self.written)
            if "site-packages" in path or not path.startswith(system)
        ]
        # A new module in a folder that is searched first would take the place of an imported one.
        first = [sys.path[0], *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
        tops = {name.partition(".")[0] for name in names}
        paths += [f"{folder}/{top}{end}" for folder in first for top in tops for end in (".py", "")]
        wanted = [Path(path).absolute() for path in sorted(paths) if "__pycache__" not in path]
        opened = [str(path) for path in wanted if path.is_file()]
        return [opened, [str(path) for path in wanted if not path.exists()]]


def main(kind: str, reference: str, source: str, output: str) -> None:
    try:
        text = Path(source).read_text(encoding="utf-8")
        files = Files()
        result = apply(kind, reference, text)
        if output != os.devnull:
            Path(f"{output}.reads").write_text(json.dumps(files.report()))
        Path(output).write_text(result, encoding="utf-8")
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [f for f in frames if f.filename != __file__ and not f.filename.startswith("<")]
        places = [f"{f.filename}:{f.lineno}: in {f.name}: {f.line}\n" for f in own[-10:]]
        sys.exit("".join(places + traceback.format_exception_only(error)))


if __name__ == "__main__":
    main(*sys.argv[1:])
