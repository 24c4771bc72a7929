"""Titles for bug reports and summaries of news discussions.

The names in `__all__` are Gistline's public Python API. Its other packages are not.
"""

from gistline.api import current_rows, suggest_titles, summarize_thread
from gistline.schemas.errors import GistlineError

__version__ = "0.1.0"
__all__ = ["GistlineError", "__version__", "current_rows", "suggest_titles", "summarize_thread"]
