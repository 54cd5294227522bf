"""What a figure is about: its wells, dates, model and weather, and the numbers worked out for them."""
