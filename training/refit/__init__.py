"""One cycle of a refit: harvest, split, train, gate, promote."""
