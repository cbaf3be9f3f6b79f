"""The kinds of vector that a model can take of a selection, one in each file."""
