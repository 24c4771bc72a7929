"""The one-machine stream: its loop, and what it tells those who operate it."""
