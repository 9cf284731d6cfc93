"""Prints the tree as LLVM IR in the GC dialect, with opaque or typed pointers."""
