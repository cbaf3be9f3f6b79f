"""The table of labels: its rows, the edits to them, and their safety on disk."""
