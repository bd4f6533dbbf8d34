"""The plan of steps, augmentation, losses, the loop and checkpoints."""
