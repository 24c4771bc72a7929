"""A blind reading of several systems' titles."""
