"""Step 1: from comments to distinct voices, and the passages of theirs that could be quoted."""
