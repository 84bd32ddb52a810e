"""Glass formulation for waste vitrification."""
