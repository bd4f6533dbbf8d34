"""From trained weights to a bundle: ONNX, quantising and averaging."""
