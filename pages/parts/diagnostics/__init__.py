"""The region, the well sheet and suspect readings."""
