"""Water and sucrose: they go into the vessel, but leave nothing in the glass."""

from vitrify.chemistry.analysis import Analysis
from vitrify.chemistry.components import form_in_glass
from vitrify.chemistry.elements import grams_per_mole_of_element
from vitrify.chemistry.species import retained_element
from vitrify.formulation.plant import Plant

SUCROSE_KG_PER_L = 1.587
SUCROSE_KG_PER_MOL_CARBON = 0.342297 / 12  # C12H22O11


def supplements(plant: Plant, analysis: Analysis) -> tuple[float, float]:
    """The litres of water and the kg of sucrose for each litre of waste."""
    dilution = 1.0
    for element, most_mol_per_l in plant.dilute_to_mol_per_l.items():
        mol_per_l = 0.0
        for analyte, share in zip(analysis.analytes, analysis.analyte_shares.tolist(), strict=True):
            if retained_element(analyte) == element:
                kg_per_mol = (
                    grams_per_mole_of_element(form_in_glass(element, plant.components, analyte))
                    / 1000
                )
                mol_per_l += share * (analysis.oxide_kg_per_l or 0) / kg_per_mol
        dilution = max(dilution, mol_per_l / most_mol_per_l)
    carbon_wanted = (plant.carbon_to_nitrogen or 0) * analysis.nitrogen_mol_per_l
    carbon_lacking = max(carbon_wanted - analysis.organic_carbon_mol_per_l, 0)
    return dilution - 1, carbon_lacking * SUCROSE_KG_PER_MOL_CARBON
