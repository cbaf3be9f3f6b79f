"""Fitted codebooks, and the arithmetic on their vectors. Prediction needs only these, and so no scikit-learn."""
