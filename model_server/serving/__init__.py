"""Triton: the Python backend, the launcher and the client."""
