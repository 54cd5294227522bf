"""The parts of the Models and Explain pages."""
