"""Training, comparing and tuning property models."""
