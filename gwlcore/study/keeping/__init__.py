"""The records that a run keeps, what an update changes in them, and the study that they then give."""
