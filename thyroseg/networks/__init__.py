"""One file for each architecture, and the blocks that they share."""
