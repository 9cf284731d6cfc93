"""Readying a program's modules, so that joined they mean what their objects would when linked.

The system's linker keeps files apart in ways that LLVM's does not. Each function here makes up for
one of them, or refuses the program.
"""

import itertools
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from passlab.compiler import ir, target
from passlab.compiler.ir.heads import add_attribute
from passlab.compiler.ir.lexer import NAME, quote
from passlab.compiler.llvm import assembly
from passlab.compiler.llvm.calls import declaration
from passlab.compiler.llvm.internalize import LOCAL, make_internal
from passlab.support.errors import PasslabError

_SYMBOL = re.compile(rf'@({NAME})|"[^"]*+"|;[^\n]*+')
_NUMBERING = re.compile(r",? (?:![\w.]+ )?[#!]\d+|^ *#dbg_.*\n|.*@llvm\.dbg\..*\n", re.MULTILINE)
_OF_CXX = "_Z"
_LOADER_LISTS = {"llvm.global_ctors": ".init_array", "llvm.global_dtors": ".fini_array"}


@dataclass
class File:
    name: str
    module: ir.Module

    @cached_property
    def assembly(self) -> assembly.Symbols:
        return assembly.symbols_in(str(self.module))

    def is_static(self, name: str) -> bool:
        return name in self.module.symbols and self.module.symbols[name].linkage in LOCAL

    def shares(self, name: str) -> bool:
        """Whether it defines or declares a symbol of the whole program."""
        return name in self.module.symbols and not self.is_static(name)

    def exports(self, name: str) -> bool:
        return self.shares(name) and not self.module.symbols[name].is_declaration

    def rename(self, names: Mapping[str, str]) -> None:
        self.module = ir.parse(_renamed(str(self.module), names), self.module.name)


def prepare(files: Sequence[File], wrapped: Collection[str], assigned: Collection[str]) -> None:
    """`wrapped` and `assigned` are the symbols of the linker's `--wrap` and `--defsym`."""
    _check_assigned(files, assigned)
    _wrap(files, wrapped)
    _keep_own_inline_definitions(files)
    _keep_order_of_constructors(files)
    for one, other in itertools.product([file for file in files if file.assembly.used], files):
        if one is not other:
            _keep_names_apart(one, other)
    for file in files:
        _confine_assembly(file)


def _refusal(why: str, remedy: str) -> PasslabError:
    return PasslabError(
        f"link: joining the files into one module would change the program: {why}. {remedy}; "
        "or set `lto: none`, which compiles each file of a C or C++ program by itself; or name "
        "one of the files under `libraries`"
    )


def _renamed(text: str, names: Mapping[str, str]) -> str:
    def spelt(match: re.Match[str]) -> str:
        new = match[1] and names.get(ir.unquote(match[1]))
        return f"@{quote(new)}" if new else match[0]

    return _SYMBOL.sub(spelt, text)


def _unused_name(stem: str, *files: File) -> str:
    names = (f"{stem}.{number}" for number in itertools.count(1))
    return next(name for name in names if all(name not in file.module.symbols for file in files))


def _check_assigned(files: Sequence[File], assigned: Collection[str]) -> None:
    for name, (one, other) in itertools.product(assigned, itertools.permutations(files, 2)):
        is_final = one.exports(name) and one.module.symbols[name].linkage == "external"
        if is_final and other.shares(name):
            why = f"--defsym replaces the {name} of {one.name}, which {other.name} would inline"
            raise _refusal(why, "Make that definition weak")


def _wrap(files: Sequence[File], wrapped: Collection[str]) -> None:
    """The linker wraps a name where it is undefined, and in the joined module it may not be."""
    for name in wrapped:
        wrapper = f"__wrap_{name}"
        if any(file.exports(name) or file.exports(wrapper) for file in files):
            for file in files:
                if file.shares(name) and not file.exports(name):
                    file.module.remove({name} if wrapper in file.module.symbols else set())
                    file.rename({name: wrapper})


def _keep_own_inline_definitions(files: Sequence[File]) -> None:
    """LLVM keeps one body for a name. Calls in a file whose `inline` one differs get a copy."""
    inline = [
        [f.name for f in file.module.definitions if f.linkage == "available_externally"]
        for file in files
    ]
    differing = {
        name
        for name in set().union(*inline)
        if not name.startswith(_OF_CXX)  # whose bodies must all mean the same
        and len({_meaning(file, name) for file in files if file.exports(name)}) > 1
    }
    for file, names in zip(files, inline, strict=True):
        for name in filter(differing.__contains__, names):
            function = file.module.function(name)
            assert function is not None
            make_internal(function)
            calls = f"{function.spelling}(", f"@{quote(_unused_name(name, file))}("
            text = f"{str(file.module).replace(*calls)}\n{declaration(function, name)}\n"
            file.module = ir.parse(text, file.module.name)


def _meaning(file: File, name: str) -> str:
    """A function's body, with the constants that it names, and without its module's numbering."""

    def spelt(match: re.Match[str]) -> str:
        symbol = file.module.symbols.get(ir.unquote(match[1])) if match[1] else None
        return (
            symbol.head.partition(" = ")[2] if symbol and symbol.linkage == "private" else match[0]
        )

    function = file.module.function(name)
    return _NUMBERING.sub("", _SYMBOL.sub(spelt, function.body or "")) if function else ""


def _keep_order_of_constructors(files: Sequence[File]) -> None:
    """LLVM runs a constructor at compile time if it can, even ahead of earlier ones that it cannot.
    And it writes all the constructors out together, apart from entries that files placed."""
    for name, section in _LOADER_LISTS.items():
        listing = [at for at, file in enumerate(files) if name in file.module.symbols]
        placing = [at for at, file in enumerate(files) if _places_in(file, section)]
        for at in placing:
            if listing and listing[0] < at <= listing[-1]:
                why = (
                    f"the entry that {files[at].name} puts in {section} would come before those "
                    f"of {files[listing[0]].name}"
                )
                raise _refusal(why, "Use the constructor or destructor attribute in both")
    starting = [
        file
        for file in files
        if "llvm.global_ctors" in file.module.symbols
        or _places_in(file, ".init_array", ".preinit_array", ".ctors")
    ]
    for file in starting if len(starting) > 1 else ():
        listed = file.module.symbols.get("llvm.global_ctors")
        for function in map(file.module.function, listed.references if listed else ()):
            if function and function.blocks:
                opaque = function.instruction('call void asm sideeffect "", ""()')
                function.blocks[0].instructions.insert(0, opaque)


def _places_in(file: File, *sections: str) -> bool:
    variables = (symbol for symbol in file.module.symbols.values() if symbol.kind == "variable")
    return any((variable.section or "").startswith(sections) for variable in variables)


def _keep_names_apart(one: File, other: File) -> None:
    """Whatever `one`'s assembly names must be the same thing once `other` has joined it."""
    mine, theirs = one.assembly, other.assembly
    moved = {}
    for name in sorted(mine.used):
        if name in mine.values and mine.values[name] == theirs.values.get(name):
            continue  # from one header
        defined = name in mine.labels or name in mine.values
        private = one.is_static(name) or (defined and name not in mine.exported)
        if name in theirs.used or other.shares(name):
            if private or (defined and (name in theirs.labels or other.exports(name))):
                why = f"assembly in {one.name} names its own {name}, and {other.name} has another"
                raise _refusal(why, "Rename one of them")
            if name in mine.versions and mine.versions[name] != theirs.versions.get(name):
                why = f"the .symver of {name} in {one.name} would hold for {other.name} too"
                raise _refusal(why, "Give both the same one")
        elif other.is_static(name):
            moved[name] = _unused_name(name, one, other)
    if moved:
        other.rename(moved)


def _confine_assembly(file: File) -> None:
    """Keep its labels from being copied into other files' functions, and its modes from lasting."""
    for function in file.module.definitions if file.assembly.labels else ():
        stays = "alwaysinline" not in file.module.attributes(function.signature.attributes)
        if stays and function.linkage not in LOCAL and assembly.symbols_in(function.text).labels:
            add_attribute(function, "noinline")
    if any(entity.head.startswith("module asm") for entity in file.module.entities):
        file.module.add(f'module asm ".text"\nmodule asm "{target.USUAL_SYNTAX}"')
