"""Every family of surrogates, as one type that settings are parsed into."""

from vitrify.surrogates.gaussian_process import GaussianProcess

AnyLearner = GaussianProcess
