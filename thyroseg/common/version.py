"""The release, which run records and bundles state."""

__version__ = "0.9.0"
