"""Heads, calibration, the methods as presets, training, and the model file."""
