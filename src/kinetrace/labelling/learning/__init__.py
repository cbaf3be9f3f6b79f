"""What is learned while a user labels: suggestions, where to go next, and how good they are."""
