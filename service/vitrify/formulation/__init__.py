"""The plant, the problem it poses for a feed, and the check that every recipe passes."""
