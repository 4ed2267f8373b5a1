"""Speech sets, augmentation and training examples for the fitting and benchmark tools."""
