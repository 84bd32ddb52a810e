"""The default Gaussian process, whose kernel the data choose."""
