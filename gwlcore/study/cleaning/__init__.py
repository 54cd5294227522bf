"""What is dropped from a record, what is filled in, and the list of both."""
