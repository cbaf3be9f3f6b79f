"""`timeline`."""
