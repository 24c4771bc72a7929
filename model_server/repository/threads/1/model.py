"""Triton's entry point. The manifest beside this file says which model to load."""

from gistline.model_server.serving.backend import TritonPythonModel

__all__ = ["TritonPythonModel"]
