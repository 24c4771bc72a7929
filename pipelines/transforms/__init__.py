"""The Beam transforms. This is the only package that imports Beam."""
