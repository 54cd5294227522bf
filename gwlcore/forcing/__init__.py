"""The weather and pumping after an origin, which every question about the future goes through."""
