"""From dated values to the study's one time step."""
