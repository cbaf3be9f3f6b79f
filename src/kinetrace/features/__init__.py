"""The extractors over many videos, and selections of what they find."""
