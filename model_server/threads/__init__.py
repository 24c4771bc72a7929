"""From the comments of a thread to its viewpoints and summary."""
