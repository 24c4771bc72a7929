"""Step 3: order the candidates by the words that a title is likely to have."""
