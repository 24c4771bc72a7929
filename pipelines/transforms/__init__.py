"""The Beam transforms around the core, and the calls to the models."""
