"""Clips, labels, groups and folds."""
