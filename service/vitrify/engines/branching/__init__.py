"""Discrete choices on smooth models: branch and bound, with whole frontiers in lock step."""
