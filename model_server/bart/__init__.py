"""BART for a CPU: two int8 graphs on ONNX Runtime, and a beam search that does little work."""
