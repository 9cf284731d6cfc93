"""C, through clang."""
