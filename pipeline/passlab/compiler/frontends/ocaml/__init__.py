"""The OCaml compiler: Lambda from OCaml's own front end to LLVM IR in the GC dialect.

`program.py` translates a whole program, and `unit.py` lists the passes in order.
"""
