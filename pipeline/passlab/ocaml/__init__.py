"""The OCaml compiler: Lambda from OCaml's own front end to LLVM IR in the GC dialect.

`unit.py` lists the passes in order.
"""

from passlab.ocaml.program import Translation, fingerprint, translate
from passlab.ocaml.reference import Reference, build_with_ocamlopt
from passlab.ocaml.sources import SUFFIXES
from passlab.ocaml.tree import Origin

__all__ = [
    "SUFFIXES",
    "Origin",
    "Reference",
    "Translation",
    "build_with_ocamlopt",
    "fingerprint",
    "translate",
]
