"""BART and T5 in int8 on ONNX Runtime, with a beam search of our own."""
