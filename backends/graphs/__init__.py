"""Reading the resizes in an ONNX model. All but `meaning.py` runs in a worker, which has `onnx`."""
