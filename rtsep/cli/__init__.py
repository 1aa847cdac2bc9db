"""`main`, and a module for each command: its docstring, an `EXAMPLE`, `add_arguments(parser)` and `run(options)`.

Every module here is imported to build the parser, so each imports what is slow to load inside `run`.
"""
