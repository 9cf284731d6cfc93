"""LLVM as a tool: back ends, pointer modes, internalize and users' own passes."""
