"""Measure what a compiler pass does to frames, run time and the garbage collector."""
