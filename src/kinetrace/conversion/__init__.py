"""The `convert` verb."""
