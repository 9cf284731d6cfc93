"""The work of each stage, in a module of its own: a stage is cached by the code that it imports.

`run` reads `build.current` and fills a folder. `key`, if there is one, gives all that
decides its output besides that input, the code and the stage's axes.
"""
