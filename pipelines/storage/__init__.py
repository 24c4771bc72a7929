"""An output folder on a disk or under a URI: its tables, its state, and the one commit."""
