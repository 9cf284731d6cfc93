"""C compilers and the linker as tools: the flags that they are given, and what they read."""
