"""The labelling page: its table of labels, the model that learns beside it, and its server."""
