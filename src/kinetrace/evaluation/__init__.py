"""`evaluate` and `compare`."""
