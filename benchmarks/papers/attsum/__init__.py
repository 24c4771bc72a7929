"""The experiments of AttSum (Ma and others)."""
