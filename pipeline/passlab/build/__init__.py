"""The parts of a build: what is asked for, the work of each stage, and what comes back."""
