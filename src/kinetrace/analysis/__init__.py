"""Judging models and data: cross-validation, metrics and inspection."""
