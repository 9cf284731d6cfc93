"""Axes, metrics, settings and typed records. Nothing here does any work."""
