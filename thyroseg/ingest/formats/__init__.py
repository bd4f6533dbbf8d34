"""Reads what labelling tools export, as named regions."""
