"""Labels along time: cells, the windows over them, and the decoder."""
