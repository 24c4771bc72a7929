"""Write networks as int8 graphs by hand, and run them on ONNX Runtime."""
