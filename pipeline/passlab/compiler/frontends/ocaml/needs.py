"""Refuses a program that needs what its build would lack, naming all of that in one message."""

import re
from collections.abc import Mapping, Set

from passlab.compiler import runtime
from passlab.compiler.gc import collectors
from passlab.compiler.linker import objects, probe
from passlab.compiler.linker.link_line import LinkLine
from passlab.compiler.llvm.tools import Task
from passlab.model.axes import Settings, resolve
from passlab.support.errors import PasslabError

RUNTIME = ("ocaml/**/*.c", "ocaml/*.S")

# Features by the names of the units and C functions that they need.
_NEVER = {
    "Domain.spawn": r"caml_domain_spawn",
    "threads": r"(Thread|Event)$|caml_(c_)?thread_",
    "Gc.Memprof": r"caml_memprof_",
    "Dynlink": r"caml_natdynlink_",
}
_PRECISE_ONLY = {
    "weak tables": r"caml_(weak|ephe)_create",
    "finalisers": r"caml_final_register",
    "effects": r"caml_alloc_stack",
}


def is_never_supported(name: str) -> bool:
    return _feature(name, _NEVER) is not None


def available(line: LinkLine, task: Task) -> set[str]:
    """The C functions that the libraries, the C library and the runtime define."""
    ours = (word for word in runtime.link_arguments(resolve(), RUNTIME) if word.endswith(".o"))
    system = probe.opened(["-lm"], probe.ANYWHERE, task)
    return line.defined() | LinkLine([*map(probe.ANYWHERE.joinpath, ours)], system).defined()


def of_stubs(needed: Mapping[str, str], line: LinkLine, task: Task) -> dict[str, str]:
    """What the stubs among `needed` call in turn, of OCaml's runtime."""
    stubs = sorted(needed.keys() & line.defined(found=False))
    called = objects.undefined(probe.members(line.files, stubs, task)) if stubs else []
    return {name: "a C stub" for name in called if name.startswith("caml_")}


def check(needed: Mapping[str, str], absent: Set[str], settings: Settings) -> None:
    """`needed` says who needs each unit and C function."""
    conservative = collectors.target(settings).conservative
    lacks: dict[str, str] = {}
    for name, who in needed.items():
        if name in absent:
            feature = _feature(name, _NEVER)
            what = f"{feature} ({name})" if feature else f"the C function {name}"
            is_ocamls = feature or name.startswith("caml_")
            why = "passlab does not support" if is_ocamls else "nothing defines"
            lacks.setdefault(feature or name, f"{who} needs {what}, which {why}")
        elif conservative and (feature := _feature(name, _PRECISE_ONLY)):
            why = f"collector: {settings['collector']} cannot support"
            lacks.setdefault(feature, f"{who} needs {feature}, which {why}")
    if lacks:
        raise PasslabError("\n".join([*lacks.values(), "See docs/ocaml.md."]))


def _feature(name: str, features: Mapping[str, str]) -> str | None:
    return next((feature for feature, names in features.items() if re.match(names, name)), None)
