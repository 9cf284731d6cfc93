"""C and C++, through clang."""
