"""Running the extractor over many clips: analysis settings, the cache, and worker processes."""
