"""Finds where the tissue is in a frame, and moves to and from the model's grid. No torch."""
