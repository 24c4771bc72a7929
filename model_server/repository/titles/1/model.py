"""Triton's entry point. The manifest beside this file says which model to load."""

from model_server.serving.backend import TritonPythonModel

__all__ = ["TritonPythonModel"]
