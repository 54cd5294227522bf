"""The parts of the Diversion and Plan pages."""
