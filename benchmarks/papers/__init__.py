"""The experiments of the two papers: train each system, score it, and judge each claim."""
