"""What surrounds every page: the open run, the address bar, access and training progress."""
