"""What the system's compiler and linker are given beside the program, and what they read."""
