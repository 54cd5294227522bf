"""The files of a run: how each is laid out, checked and zipped."""
