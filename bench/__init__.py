"""Benchmarks of the orrery program. `./run bench --help` lists the parts."""
