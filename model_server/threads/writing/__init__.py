"""Step 3: make viewpoints of what was chosen, and word the summary."""
