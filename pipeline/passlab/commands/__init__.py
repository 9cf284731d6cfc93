"""A module for each `passlab` command, whose `command` function `cli.py` registers."""
