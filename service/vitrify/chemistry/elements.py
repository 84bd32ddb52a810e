"""The elements that can be in waste, and the forms in which they stay in a glass."""

from functools import lru_cache

from molmass import ELEMENTS, Formula

# They leave the melt as steam and gases.
VOLATILE = frozenset({"H", "C", "N", "O"})
HALOGENS = ("F", "Cl", "Br", "I")

_CUSTOMARY = """
    Li2O BeO B2O3 Na2O MgO Al2O3 SiO2 P2O5 SO3 K2O CaO Sc2O3 TiO2 V2O5 Cr2O3 MnO Fe2O3 CoO NiO CuO
    ZnO Ga2O3 GeO2 As2O5 SeO2 Rb2O SrO Y2O3 ZrO2 Nb2O5 MoO3 Tc2O7 RuO2 Rh2O3 PdO Ag2O CdO In2O3
    SnO2 Sb2O3 TeO2 Cs2O BaO La2O3 Ce2O3 Pr2O3 Nd2O3 Pm2O3 Sm2O3 Eu2O3 Gd2O3 Tb2O3 Dy2O3 Ho2O3
    Er2O3 Tm2O3 Yb2O3 Lu2O3 HfO2 Ta2O5 WO3 Re2O7 OsO2 IrO2 PtO2 Au2O3 HgO Tl2O PbO Bi2O3 PoO2 RaO
    Ac2O3 ThO2 Pa2O5 U3O8 NpO2 PuO2 Am2O3 Cm2O3 Bk2O3 Cf2O3
"""
_ALTERNATIVE = """
    P2O3 SO2 TiO Ti2O3 V2O3 VO2 CrO CrO3 Mn2O3 Mn3O4 MnO2 Mn2O7 FeO Fe3O4 Co2O3 Co3O4 Ni2O3 Cu2O
    As2O3 SeO3 Nb2O3 MoO2 TcO2 RuO4 RhO2 PdO2 AgO SnO Sb2O5 TeO3 CeO2 PrO2 Pr6O11 EuO Tb4O7 WO2
    ReO2 ReO3 OsO4 PtO Au2O Hg2O Tl2O3 PbO2 Pb3O4 Bi2O5 UO2 UO3 Np2O5 Pu2O3 AmO2 CmO2
"""


@lru_cache(maxsize=1024)
def atoms(formula: str) -> dict[str, int]:
    """Count the atoms of a plain formula, with none of molmass's abbreviations."""
    parsed = Formula(
        formula,
        parse_groups=False,
        parse_oligos=False,
        parse_fractions=False,
        parse_arithmetic=False,
    )
    return {symbol: item.count for symbol, item in parsed.composition().items()}


def atomic_weight(element: str) -> float:
    return float(ELEMENTS[element].mass)


def formula_weight(formula: str) -> float:
    return sum(atomic_weight(element) * count for element, count in atoms(formula).items())


def _first_symbol(formula: str) -> str:
    return formula[:2] if formula[1:2].islower() else formula[0]


CUSTOMARY_FORM = {_first_symbol(form): form for form in (*_CUSTOMARY.split(), *HALOGENS)}
ELEMENT_OF_FORM = {
    form: _first_symbol(form) for form in (*CUSTOMARY_FORM.values(), *_ALTERNATIVE.split())
}


def grams_per_mole_of_element(form: str) -> float:
    """The mass of an oxide or halogen that holds one mole of its element."""
    return formula_weight(form) / atoms(form)[ELEMENT_OF_FORM[form]]
