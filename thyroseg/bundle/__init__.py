"""The model bundle's format and runtime, and the shipped bundles. No torch."""
