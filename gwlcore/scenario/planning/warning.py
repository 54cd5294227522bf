"""Until benchmarks/what_if.py lets go of it."""

LEVELS = ["warning_level_m", "critical_level_m"]
