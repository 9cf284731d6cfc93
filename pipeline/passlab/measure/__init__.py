"""Verifies and times a program's variants. Imports neither pandas nor scipy until it must."""
