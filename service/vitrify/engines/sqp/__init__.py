"""Sequential quadratic programming in NumPy, on many feeds in lock step."""
