"""Training as a process: starting, watching and stopping it."""
