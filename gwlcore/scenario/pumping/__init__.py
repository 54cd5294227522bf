"""What a change in pumping does to levels."""
