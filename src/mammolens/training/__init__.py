"""Recipes, sampling, losses, fitting and export. Needs the `train` extra."""
