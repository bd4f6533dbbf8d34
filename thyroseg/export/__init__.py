"""From trained weights to a bundle: ONNX and quantising."""
