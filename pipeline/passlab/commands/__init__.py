"""A module for each `passlab` command, whose `command` function `_main.py` registers."""
