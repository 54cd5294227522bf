"""The parts of a quota plan: its thresholds, its floors, the year that it judges, and its cuts."""
