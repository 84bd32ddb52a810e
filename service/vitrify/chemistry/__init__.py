"""From analyses and chemicals to the oxides that they leave in the melt."""
