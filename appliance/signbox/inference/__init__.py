"""ONNX sessions, graph construction and model downloads."""
