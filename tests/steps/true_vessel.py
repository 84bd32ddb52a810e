"""What a vessel really holds, by a mass balance that shares no code with the service's.

Only the property models and the plant's figures are the service's own.
"""

from collections import Counter
from copy import deepcopy
from statistics import NormalDist

import numpy as np
from molmass import Formula

OXIDE_OF = {"Na": "Na2O", "Al": "Al2O3", "K": "K2O", "SO4": "SO3", "Cl": "Cl", "Li": "Li2O"}
SUCROSE_KG_PER_L, ANALYSIS_RSD = 1.587, 0.03
GRACE = 0.01  # of a half width: errors are taken to first order, here and there at different points


def _atoms(formula):
    return {name: own.count for name, own in Formula(formula).composition().items()}


def _kg_per_mole(oxide, element):
    return Formula(oxide).mass / _atoms(oxide)[element] / 1000


class TrueVessel:
    def __init__(self, site):
        self.site, self.plant = site, site.plant
        self.moles = Counter()
        """By analysis and analyte: each pair has an error of its own."""
        self.chemicals_kg, self.liquid_l = Counter(), 0.0
        oxide_of = {
            next(iter(_atoms(name).keys() - {"O"})): name for name in self.plant.components[:-1]
        }
        self._oxides = {}
        formulas = {name: own.formula for name, own in self.plant.chemicals.items()}
        for name, formula in (formulas | {name: name for name in OXIDE_OF}).items():
            per_mole = np.zeros(len(self.plant.components))
            for element, count in _atoms(formula).items():
                if oxide := oxide_of.get(element):
                    per_mole[self.plant.components.index(oxide)] += count * _kg_per_mole(
                        oxide, element
                    )
            self._oxides[name] = (
                per_mole if name in OXIDE_OF else per_mole * 1000 / Formula(formula).mass
            )

    def copy(self):
        return deepcopy(self, {id(own): own for own in (self.site, self.plant, self._oxides)})

    def transfer(self, analysis, mol_per_l, litres):
        self.moles.update({(analysis, name): mol_per_l.get(name, 0) * litres for name in OXIDE_OF})
        self.liquid_l += litres

    def dose(self, chemicals_kg, water_l=0, sucrose_kg=0):
        self.chemicals_kg.update(chemicals_kg)
        self.liquid_l += water_l + sucrose_kg / SUCROSE_KG_PER_L

    def pour_off(self, share_left):
        for amounts in (self.moles, self.chemicals_kg):
            for name in amounts:
                amounts[name] *= share_left
        self.liquid_l *= share_left

    @property
    def volume_l(self):
        chemicals = self.plant.chemicals
        return self.liquid_l + sum(
            kg / chemicals[name].density_kg_per_l for name, kg in self.chemicals_kg.items()
        )

    @property
    def oxides_kg(self):
        parts = [moles * self._oxides[name] for (_, name), moles in self.moles.items()]
        return sum(parts) + sum(kg * self._oxides[name] for name, kg in self.chemicals_kg.items())

    @property
    def glass(self):
        return dict(zip(self.plant.components, self.oxides_kg / self.oxides_kg.sum(), strict=True))

    def broken(self, confidence):
        """The limits that its intervals pass, with each analysis's error by finite differences."""
        nudges = [1e-4 * moles * self._oxides[name] for (_, name), moles in self.moles.items()]
        held = self.oxides_kg + np.array([0 * nudges[0], *nudges])
        glasses = held / held.sum(axis=1, keepdims=True)
        z, broken = NormalDist().inv_cdf((1 + confidence) / 2), []
        for name, limits in self.plant.properties.items():
            model = self.site.models[name].model
            mean, variance = (
                own.predict(glasses) for own in (model.predictor.mean, model.predictor.variance)
            )
            for side, sign in (("minimum", 1), ("maximum", -1)):
                if (limit := getattr(limits, side)) is None:
                    continue
                if name == "so3_tolerance":
                    limit = 100 * glasses[:, self.plant.components.index("SO3")]
                room = sign * (mean - (np.log(limit) if model.scale == "log" else limit))
                process_sd = ANALYSIS_RSD * np.linalg.norm(room[1:] - room[0]) / 1e-4
                reach = model.predictor.multiplier.at(confidence) * np.sqrt(variance[0])
                if room[0] < (1 - GRACE) * np.hypot(reach, z * process_sd):
                    broken.append(f"{name}.{side}")
            if ((glasses[0] < model.lowest - 1e-7) | (glasses[0] > model.highest + 1e-7)).any():
                broken.append(f"the range of {name}")
        if self.volume_l > self.plant.vessel_capacity_l:
            broken.append("capacity")
        return broken
