"""Metrics, intervals, tests and plots."""
