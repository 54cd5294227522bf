"""A study's tables as the user gave them, checked and typed."""
