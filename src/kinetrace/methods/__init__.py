"""The recognisers, their training, and the model file."""
