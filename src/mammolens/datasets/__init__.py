"""Manifests, and the data sets that become manifests."""
