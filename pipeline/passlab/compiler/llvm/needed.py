"""The symbols that no policy may hide, because something outside the IR finds them by name."""

import re
from collections.abc import Iterable

from passlab.compiler import ir
from passlab.compiler.llvm.assembly import WORD, assembly_in

# The optimiser and the code generator make calls to these after internalize has run.
_MATHS = (
    "acos asin atan atan2 cbrt ceil copysign cos cosh exp exp10 exp2 fabs floor fma fmax fmin fmod "
    "frexp ldexp llrint llround log log10 log2 lrint lround modf nearbyint pow rint round "
    "roundeven sin sincos sinh sqrt tan tanh trunc"
)
_LIBRARY_CALLS = (
    "abort bcmp calloc fputc fputs fwrite memccpy memchr memcmp memcpy memmove mempcpy memrchr "
    "memset putchar puts stpcpy strcat strchr strcmp strcpy strlen strncmp strncpy strnlen wcslen "
    "_Unwind_Resume __cxa_atexit __tls_get_addr llvm_gc_root_chain"
)
_COMPILER_HELPER = re.compile(
    r"__(?:[a-z]+[sdtxhb][ifc][234]?|(?:atomic|sync)_\w+|cyg_profile_\w+|fentry__)|mcount"
)
# The C library calls or reads the program's definition of these, if it has one.
_INTERPOSED = (
    "main _start malloc free realloc memalign aligned_alloc posix_memalign valloc pvalloc "
    "malloc_usable_size environ __environ optarg opterr optind optopt error_print_progname "
    "argp_program_version argp_program_version_hook argp_program_bug_address argp_err_exit_status "
    "obstack_alloc_failed_handler program_invocation_name program_invocation_short_name"
)
_ALWAYS = frozenset(
    [name + suffix for name in _MATHS.split() for suffix in ("", "f", "l")]
    + f"{_LIBRARY_CALLS} {_INTERPOSED}".split()
)

_RUN_BY_THE_LOADER = (".init_array", ".fini_array", ".preinit_array", ".ctors", ".dtors")


def needed_symbols(module: ir.Module, text: str, outside: Iterable[str] = ()) -> set[str]:
    """Those of `module`, whose text is `text`. `outside` is what the other linker inputs name."""
    names = {*_ALWAYS, *outside, *WORD.findall(assembly_in(text))}
    bounds = [name for name in (*names, *module.symbols) if name.startswith("__start_")]
    walked = {name.removeprefix("__start_") for name in bounds}
    # A leading \x01 marks a name that is already as the assembler spells it.
    spelt = (symbol for name, symbol in module.symbols.items() if name.startswith("\x01"))
    names.update(symbol.name[1:] for symbol in spelt if symbol.is_declaration)
    names.update([f"\x01{name}" for name in names])
    needed = names & module.symbols.keys()
    needed.update(filter(_COMPILER_HELPER.fullmatch, module.symbols))
    for name, symbol in module.symbols.items() if "section" in text else ():
        section = symbol.section or ""
        if section in walked or section.startswith(_RUN_BY_THE_LOADER):
            needed.add(name)
    return needed
