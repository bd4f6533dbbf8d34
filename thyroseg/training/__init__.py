"""The sample store, augmentation, losses, the loop and checkpoints."""
