"""Ways to solve a formulation problem."""
