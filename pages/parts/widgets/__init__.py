"""The panels and controls that pages are built from."""
