"""The findings that only one paper's model has."""
