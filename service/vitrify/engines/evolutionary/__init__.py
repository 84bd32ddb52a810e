"""Evolutionary search on pymoo, for one feed and any mix of models."""
