"""Engine `mip`: mixed-integer linear programmes, for trees and ReLU networks."""
