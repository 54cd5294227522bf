"""A whole basin's answer to a change in pumping, from yearly supply totals alone."""
