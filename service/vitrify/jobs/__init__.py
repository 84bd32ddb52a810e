"""Durable background work. `kinds/` says how to add a kind of job."""
