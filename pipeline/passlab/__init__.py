"""Measure what a compiler pass does to frame sizes, run time and the garbage collector.

The names in `__all__` are the whole public Python interface. They load on first use, so that
build jobs never import pandas.
"""

import importlib
from typing import TYPE_CHECKING, Any

from passlab.support.errors import PasslabError

if TYPE_CHECKING:
    from passlab.compiler.llvm.manager import PassManager
    from passlab.results.reader import load

__all__ = ["PassManager", "PasslabError", "load"]

_HOMES = {"load": "passlab.results.reader", "PassManager": "passlab.compiler.llvm.manager"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'passlab' has no attribute '{name}'")
    return getattr(importlib.import_module(_HOMES[name]), name)
