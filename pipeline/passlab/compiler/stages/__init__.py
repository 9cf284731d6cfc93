"""The work of each stage, in a module of its own: a stage is cached by the code that it imports.

`run` reads `job.current` and fills a folder. `key` gives all else that decides its output.
"""
