"""Step 2: screen the voices, relate them to each other, and choose what stands for the thread."""
