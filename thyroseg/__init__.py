"""Train, compare and run models that segment thyroid nodules in ultrasound."""

__version__ = "0.4.0"
