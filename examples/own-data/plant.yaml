name: calcine
description: An example on simulated data, for a waste rich in rare earths and molybdenum.
components: [SiO2, B2O3, Na2O, Al2O3, CaO, Cs2O, BaO, Nd2O3, MoO3, ZrO2, Others]

chemicals:
  silica: {formula: SiO2}
  boric_acid: {formula: H3BO3}
  soda_ash: {formula: Na2CO3}
  alumina: {formula: Al2O3}
  limestone: {assay: {CaO: 0.55, SiO2: 0.01}, dosing_tolerance: 0.01}

properties:
  viscosity: {model: calcine-viscosity, unit: Pa.s, celsius: 1100, minimum: 4, maximum: 10}
  boron_release: {model: calcine-release, unit: g/L, maximum: 1.0}
  homogeneous: {model: calcine-homogeneous, unit: probability, minimum: 0.8}

rules:
  alkali: {weights: {Na2O: 1, Cs2O: 0.22}, maximum: 0.12}

reference_feeds:
  - id: typical
    unit: wt%
    glass_mass_kg: 400
    composition: {Na2O: 14, Cs2O: 9, BaO: 7, Nd2O3: 35, MoO3: 15, ZrO2: 16, Fe2O3: 4}
