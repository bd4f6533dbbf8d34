"""What labelling tools export, read as named regions."""
