"""The parts of the Skill page."""
