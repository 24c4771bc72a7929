"""Kafka: connect to it, read it from a position, and replay files into it."""
