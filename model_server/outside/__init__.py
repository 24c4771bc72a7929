"""Drafts by a model on an OpenAI-compatible server. This runs beside Triton, never inside it."""
