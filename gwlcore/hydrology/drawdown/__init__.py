"""What pumping does to levels: a physical response, fitted to all wells at once."""
