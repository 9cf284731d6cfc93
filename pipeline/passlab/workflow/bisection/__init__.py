"""From a verdict to its cause: among commits, or among the runs of LLVM's passes."""
