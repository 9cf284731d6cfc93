"""What becomes of the flags that clang is given. Its driver says what it makes of them.

Where clang runs none of LLVM's passes, a flag holds only if the IR carries it, and all that is not
known to be carried is refused.
"""

import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from passlab.compiler import target
from passlab.compiler.cc import flags, traced
from passlab.compiler.cc.flags import Flag
from passlab.support import cache
from passlab.support.cache import reads
from passlab.support.errors import PasslabError, ToolError
from passlab.support.process import run_tool

_OVERRIDE = "CCC_OVERRIDE_OPTIONS"
_CHECKS = (
    "alignment|array-bounds|bool|builtin|enum|float-[a-z-]+|function|implicit-[a-z-]+"
    "|integer-divide-by-zero|(?:returns-)?nonnull-attribute|null|nullability-[a-z]+|object-size"
    "|pointer-overflow|return|shift-[a-z]+|(?:un)?signed-[a-z-]+|unreachable|vla-bound"
)
# Options of `clang -cc1`. Each may have a value, and an -f or -m option may be negated.
_CARRIED = (
    # The preprocessor and messages
    r"-[DUIW].*|-i(?:nclude|macros|system|quote|dirafter|prefix|withprefix(?:before)?|sysroot)"
    r"|-(?:c|cxx|objc|objcxx|internal|internal-externc)-isystem|-nostdsysteminc|-nobuiltininc"
    r"|-undef|-pthread|--embed-dir|-source-date-epoch|-w|-v|-pedantic(?:-errors)?"
    r"|-f(?:diagnostics-.*|(?:color|caret)-diagnostics|show-.*|spell-checking|message-length"
    r"|error-limit|.*-backtrace-limit|.*-prefix-map|.*-compilation-dir|.*-charset|bracket-depth)"
    # The language
    r"|-std|-relaxed-aliasing|-no-(?:struct-path|pointer)-tbaa|-pointer-tbaa"
    r"|-f(?:wrapv(?:-pointer)?|trapv|common|signed-char|short-enums|wchar-type|signed-wchar"
    r"|pack-struct|max-type-align|builtin(?:-.*)?|freestanding|gnu89-inline|gnu-keywords"
    r"|gnuc-version|ms-extensions|declspec|trigraphs|digraphs|dollars-in-identifiers|const-strings"
    r"|strict-(?:enums|flex-arrays|return|float-cast-overflow)|lax-vector-conversions|enable-matrix"
    r"|finite-loops|delete-null-pointer-checks|merge-all-constants|exceptions|openmp(?:-.*)?)"
    r"|-mms-bitfields|-(?:fextend-variable-liveness|ftrivial-auto-var-init)"
    # C++
    r"|-nostdinc\+\+|-f(?:rtti(?:-data)?|cxx-exceptions|sized-deallocation|aligned-allocation"
    r"|threadsafe-statics|use-cxa-atexit|visibility-.*|template-depth|constexpr-.*|coroutines.*"
    r"|char8_t|elide-constructors|strict-vtable-pointers|access-control|operator-names|check-new"
    r"|assume-sane-operator-new|implicit-modules|cxx-modules|modules-reduced-bmi|skip-odr-.*)"
    # Floating point
    r"|-m(?:enable-.*|reassociate|recip)|-complex-range"
    r"|-f(?:fast-math|finite-math-only|math-errno|approx-func|unsafe-math-optimizations|cx-.*"
    r"|signed-zeros|reciprocal-math|rounding-math|fp-.*|denormal-fp-math.*|.*-excess-precision)"
    # Attributes of functions, variables and loops
    r"|-t(?:arget|une)-cpu|-target-feature|-function-alignment"
    r"|-stack-protector(?:-buffer-size)?|-no-implicit-float"
    r"|-m(?:frame-pointer|stackrealign|stack-alignment"
    r"|speculative-load-hardening|relocation-model)|-pic-level|-pic-is-pie"
    r"|-f(?:inline(?:-.*)?|unroll-loops|visibility|plt|jump-tables|optimize-sibling-calls"
    r"|unwind-tables|stack-clash-protection|tls-model|zero-call-used-regs"
    r"|(?:half-no-)?semantic-interposition|direct-access-external-data|discard-value-names)"
    # Checks that clang writes out itself. Any that needs a library shows at the link.
    rf"|-fsanitize(?==(?:(?:{_CHECKS}),?)+$)"
    r"|-fsanitize-(?:trap|merge|recover|(?:system-)?ignorelist|memory-param-retval|address-use-.*)"
    # Debugging information
    r"|-debug-info-(?:kind|macro)|-dwarf-version|-debugger-tuning|-g(?:no-column-info|key-.*)|-Qn"
    # What passlab does anyway
    r"|-f(?:function|data)-sections|-mnoexecstack"
)
_IS_CARRIED = re.compile(rf"(?:{_CARRIED}|{target.CARRIED_OPTIONS})(?:[= ].*)?", re.DOTALL)
_PASSES = {"-vectorize-loops", "-vectorize-slp"}
_OPTION = re.compile(r"(?:-mllvm\0|-target-feature\0)?[^\0]+(?:\0[^-\0][^\0]*)?")
_IGNORED = re.compile(r"warning: .*(?:unused|not supported|ignor)")
_ONLY_MESSAGES = re.compile(r"-w|-Qunused-arguments|-f.*color.*|-W(?![alp],).*")
# What clang adds to a link, and how to ask `cc` for the same.
_AT_THE_LINK = {"crtfastmath.o": "-ffast-math", "-lpthread": "-pthread", "-lomp": "-lomp"}
# Options with which `clang -cc1` would write no object, or one of another kind.
_OTHER_OUTPUT = re.compile(
    r"-(?:triple|x|fsyntax-only|emit-|E$|S$|O|stack-usage-file|split-dwarf).*"
)
_OTHER_COMPILER = "If it is another compiler's, configure the project with CC=clang and CXX=clang++"


@dataclass(frozen=True)
class Effects:
    """What a program's flags for clang ask of the code generator and of the link."""

    pic: bool = False
    linking: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Asked:
    """`clang` ends in `-x` and a file's language, and `languages` are all of the program's.
    `listed` are the file's flags from a compilation database, and `typed` the user's."""

    clang: tuple[str, ...]
    languages: tuple[str, ...]
    listed: tuple[Flag, ...]
    typed: tuple[Flag, ...]
    all_in_clang: bool


def of(asked: Asked, tool: object, home: Path) -> Effects:
    """Refuses, by its name, a flag that would have no effect or only a part of its own."""
    given = [f for f in (*asked.listed, *asked.typed) if not _ONLY_MESSAGES.fullmatch(f[0])]
    if not (given or reads.state(reads.variable(_OVERRIDE))):
        return Effects()
    # A level that was not refused is that of `opt`, whose passes are not in question.
    level = [flag[0] for flag in given if flags.LEVEL.fullmatch(flag[0])]
    clang = [*asked.clang, "-no-pie"]

    def judge(out: Path) -> list[reads.Read]:
        usual = _plan([*clang, *level], home, {_OVERRIDE: ""})
        try:
            plan = _plan([*clang, *flags.words(given)], home)
        except ToolError as error:
            error.cause += f"\n{_OTHER_COMPILER}" * bool(asked.listed)
            raise
        for fault, why in _faults(plan, usual, asked):
            raise _blame(fault, why, given, asked, usual, home)
        # One that is unused only beside another, which overrides it, is no fault.
        for flag in given if _IGNORED.search(plan.log) else ():
            alone = ([*clang, f"-x{language}", *flag] for language in asked.languages)
            if flag in asked.typed and all(_is_ignored(one, home) for one in alone):
                raise flags.refusal("flags", flag, "clang ignores it. Remove it")
        linking = [flag for word, flag in _AT_THE_LINK.items() if word in plan.link]
        found = Effects("-mrelocation-model pic" in plan.options, linking)
        (out / "json").write_text(json.dumps(asdict(found)))
        return traced.driver([*clang, *flags.words(given)], plan.log, home).reads()

    key = [asdict(asked), str(home), tool, cache.code_digest(__name__)]
    return Effects(**json.loads((cache.traced("flags", key, judge) / "json").read_text()))


@dataclass(frozen=True)
class _Plan:
    """The driver's plan for compiling and linking one file. Of a path, `link` has the last part."""

    log: str
    commands: int
    options: list[str]
    link: list[str]


def _log(clang: Sequence[str], home: Path, env: dict[str, str] | None = None) -> str:
    argv = [*clang, "-###", os.devnull]
    return run_tool(argv, stage="frontend", subject="flags", cwd=home, env=env).stderr


def _is_ignored(clang: Sequence[str], home: Path) -> bool:
    try:
        return bool(_IGNORED.search(_log(clang, home, {_OVERRIDE: ""})))
    except ToolError:
        return False  # it needs another flag beside it


def _plan(clang: Sequence[str], home: Path, env: dict[str, str] | None = None) -> _Plan:
    log = _log(clang, home, env)
    commands = [shlex.split(line) for line in log.split("\n") if line.startswith(' "')] or [[]]
    options = [option.replace("\0", " ") for option in _OPTION.findall("\0".join(commands[0]))]
    scratch = [option[3:] for option in options if option.startswith("-o ")]
    link = [word for word in commands[-1] if word not in scratch and word[:2] != "-L"]
    options = [option for option in options if not option.startswith("-o ")]
    return _Plan(log, len(commands), options, [word.rpartition("/")[2] for word in link])


def _faults(plan: _Plan, usual: _Plan, asked: Asked) -> Iterator[tuple[str, str]]:
    """What is wrong with a plan, and how to say so."""
    for words in re.findall(r"^\S+ error: (.*)", plan.log, re.MULTILINE):
        yield words, words  # under -###, older clangs end well all the same
    if plan.commands != usual.commands:
        yield "commands", "it changes which tools clang runs, or on which files. Remove it"
    for option in plan.options:
        positive = re.sub(r"^(-[fm])no-", r"\1", option)
        if option in usual.options or _IS_CARRIED.fullmatch(positive):
            continue
        if _OTHER_OUTPUT.fullmatch(option):
            yield option, "passlab decides the language, target, level and outputs. Remove it"
        elif not asked.all_in_clang:
            yield option, flags.OUTSIDE_CLANG
    for option in _PASSES.intersection(usual.options).difference(plan.options):
        if not asked.all_in_clang:
            yield option, flags.OUTSIDE_CLANG
    for word in sorted({*plan.link} ^ {*usual.link}):
        if word not in _AT_THE_LINK:
            yield word, f"clang would link with it in its own way ({word}), and here `cc` links"


def _blame(
    fault: str, why: str, given: list[Flag], asked: Asked, usual: _Plan, home: Path
) -> PasslabError:
    """The refusal of the first flag with which a fault appears."""
    for count, flag in enumerate(given, 1):
        try:
            words = [*asked.clang, "-no-pie", *flags.words(given[:count])]
            plan = _plan(words, home, {_OVERRIDE: ""})
        except ToolError:
            continue  # it needs one of those that follow
        if fault in dict(_faults(plan, usual, asked)):
            return flags.refusal("flags" if flag in asked.typed else flags.DATABASE, flag, why)
    return flags.refusal(_OVERRIDE, (os.environ.get(_OVERRIDE, ""),), why)
