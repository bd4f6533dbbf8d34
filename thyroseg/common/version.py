"""The release, which run records and bundles state."""

__version__ = "0.8.0"
