"""PyTorch architectures, one to a file. Needs the `train` extra."""
