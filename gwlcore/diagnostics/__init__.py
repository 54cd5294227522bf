"""What moves a well and a region, and which readings to doubt."""
