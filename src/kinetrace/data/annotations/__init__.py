"""Labels as people and their tools keep them: a reader for each format, all giving `Entry`s."""
