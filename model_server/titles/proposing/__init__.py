"""Step 2: write candidates with a network, or take them from the body."""
