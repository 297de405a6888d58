"""One module a part: its docstring says what it measures, and `run(bench)` does it."""
