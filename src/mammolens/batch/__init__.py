"""Many files, on one machine or on a cluster."""
