"""Runs a user's Python function in a process of its own, where it can crash or be stopped.

user_child.py pass FILE:FUNCTION IN OUT      IR text to IR text
user_child.py policy FILE:FUNCTION IN OUT    a JSON list of names, to those that it preserves
"""

import importlib.util
import json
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


def main(kind: str, reference: str, source: str, output: str) -> None:
    try:
        result = apply(kind, reference, Path(source).read_text(encoding="utf-8"))
        Path(output).write_text(result, encoding="utf-8")
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [f for f in frames if f.filename != __file__ and not f.filename.startswith("<")]
        places = [f"{f.filename}:{f.lineno}: in {f.name}: {f.line}\n" for f in own[-10:]]
        sys.exit("".join(places + traceback.format_exception_only(error)))


if __name__ == "__main__":
    main(*sys.argv[1:])
