"""The parts of a quota plan: its goals, its warnings and its cuts."""
