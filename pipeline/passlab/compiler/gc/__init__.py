"""The GC dialect: placing roots, proving them sound, and lowering them for a collector."""
