"""From sources to LLVM IR. `languages.py` lists the front ends."""
