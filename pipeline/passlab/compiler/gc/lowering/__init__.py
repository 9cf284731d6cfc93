"""Final lowering: the GC intrinsics become the code of a collector, or of Julia."""
