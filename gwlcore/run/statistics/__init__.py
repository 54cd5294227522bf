"""What is worked out from a run's stored forecasts on demand."""
