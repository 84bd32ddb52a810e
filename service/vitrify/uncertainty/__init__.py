"""How sure a surrogate is: interval methods and their calibration."""
