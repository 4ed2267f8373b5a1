"""Moonshine: an ONNX encoder and a compiled decoder."""
