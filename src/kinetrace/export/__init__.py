"""`extract`."""
