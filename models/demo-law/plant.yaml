name: demo-law
description: >-
  Hanford low-activity waste glass, on models trained on simulated data. It is for trying the
  service, not for making glass. Its prices are illustrative.
components: [Al2O3, B2O3, CaO, Cl, Cr2O3, F, Fe2O3, K2O, Li2O, MgO, Na2O, P2O5, SO3, SiO2, SnO2,
             TiO2, V2O5, ZnO, ZrO2, Others]
confidence: 0.9
min_waste_loading: 0.05

# Pure, dosed to within 0.5% and weighed to 1 g (the defaults). Densities are customary figures
# for the solids, and matter only when a batch is sized by the vessel. The prices are made up,
# to illustrate trade-offs.
chemicals:
  kyanite: {formula: Al2SiO5, density_kg_per_l: 3.6, price_per_kg: 0.5}
  boric_acid: {formula: H3BO3, density_kg_per_l: 1.44, price_per_kg: 1.2}
  wollastonite: {formula: CaSiO3, density_kg_per_l: 2.9, price_per_kg: 0.4}
  hematite: {formula: Fe2O3, density_kg_per_l: 5.25, price_per_kg: 0.6}
  lithium_carbonate: {formula: Li2CO3, density_kg_per_l: 2.11, price_per_kg: 12}
  olivine: {formula: Mg2SiO4, density_kg_per_l: 3.27, price_per_kg: 0.2}
  silica: {formula: SiO2, density_kg_per_l: 2.65, price_per_kg: 0.1}
  rutile: {formula: TiO2, density_kg_per_l: 4.23, price_per_kg: 2}
  zincite: {formula: ZnO, density_kg_per_l: 5.6, price_per_kg: 3}
  zircon: {formula: ZrSiO4, density_kg_per_l: 4.6, price_per_kg: 2}
  tin_oxide: {formula: SnO2, density_kg_per_l: 6.95, price_per_kg: 25}
  vanadium_pentoxide: {formula: V2O5, density_kg_per_l: 3.36, price_per_kg: 15}
  chromium_oxide: {formula: Cr2O3, density_kg_per_l: 5.22, price_per_kg: 6}
  soda_ash: {formula: Na2CO3, density_kg_per_l: 2.54, price_per_kg: 0.3}

properties:
  viscosity: {model: demo-law-viscosity, unit: Pa.s, celsius: 1150, minimum: 2, maximum: 8}
  conductivity: {model: demo-law-conductivity, unit: S/cm, celsius: 1150, minimum: 0.12, maximum: 0.59}
  pct: {model: demo-law-pct, unit: g/L, maximum: 4}
  so3_tolerance: {model: demo-law-so3_tolerance, unit: wt%, minimum: {weights: {SO3: 100}, basis: batched}}
  k3_corrosion: {model: demo-law-k3_corrosion, unit: inch, maximum: 0.04}

feed:
  required_analytes: [Na, Al, K, S, Cl]
  plausible_mol_per_l: {Na: [1, 15]}
  rsd: 0.03

reference_feeds:
  - id: AP-107
    unit: mol/L
    volume_l: 1000
    composition: {Al: 0.3381, Bi: 0.00002399, Ca: 0.0003093, Cl: 0.07307, Cr: 0.008705, F: 0.01069,
                  Fe: 0.00005586, OH: 0.7411, K: 0.1015, La: 0.000002732, Mn: 0.000006021,
                  Na: 5.392, Ni: 0.0001596, NO2: 0.999, NO3: 1.921, C2O4: 0.003758, Pb: 0.00002907,
                  PO4: 0.01452, Si: 0.001661, SO4: 0.04893, Sr: 0.00001097, CO3: 0.5164,
                  TOC: 0.1432}
  - id: AN-107
    unit: mol/L
    volume_l: 1000
    composition: {Al: 0.1044, Bi: 0.00007195, Ca: 0.01392, Cl: 0.05161, Cr: 0.003086, F: 0.005974,
                  Fe: 0.02663, OH: 0.3299, K: 0.0448, La: 0.0001834, Mn: 0.00754, Na: 8.583,
                  Ni: 0.009336, NO2: 1.638, NO3: 3.156, C2O4: 0.007337, Pb: 0.0017, PO4: 0.0228,
                  Si: 0.0004367, SO4: 0.09643, Sr: 0.00001396, CO3: 1.239, TOC: 3.041}
  - id: AP-102
    unit: mol/L
    volume_l: 1000
    composition: {Al: 0.4357, Bi: 0.00002657, Ca: 0.0005472, Cl: 0.08145, Cr: 0.01151, F: 0.02057,
                  Fe: 0.0002177, OH: 0.8937, K: 0.1222, La: 0.000005069, Mn: 0.000009259, Na: 6.571,
                  Ni: 0.0001638, NO2: 1.193, NO3: 1.556, C2O4: 0.006907, Pb: 0.00004192,
                  PO4: 0.02881, Si: 0.001096, SO4: 0.07297, Sr: 0.000009027, CO3: 0.9562,
                  TOC: 0.1389}
  - id: AP-104
    unit: mol/L
    volume_l: 1000
    composition: {Al: 0.3558, Bi: 0.000008838, Ca: 0.000292, Cl: 0.08287, Cr: 0.008675, F: 0.003995,
                  Fe: 0.00002854, OH: 0.9283, K: 0.1006, La: 0.000001663, Mn: 0.000003001,
                  Na: 5.939, Ni: 0.0002285, NO2: 1.093, NO3: 2.261, C2O4: 0.002978, Pb: 0.00002074,
                  PO4: 0.01229, Si: 0.001226, SO4: 0.05013, Sr: 0.000008348, CO3: 0.5181,
                  TOC: 0.1566}
  - id: AP-106
    unit: mol/L
    volume_l: 1000
    composition: {Al: 0.3261, Bi: 0.00002573, Ca: 0.0004138, Cl: 0.07299, Cr: 0.009131, F: 0.02357,
                  Fe: 0.0001229, OH: 0.6801, K: 0.09496, La: 0.000004212, Mn: 0.000007987,
                  Na: 5.608, Ni: 0.0002227, NO2: 1.091, NO3: 1.793, C2O4: 0.005906, Pb: 0.00003291,
                  PO4: 0.0217, Si: 0.001747, SO4: 0.05622, Sr: 0.00001893, CO3: 0.6225, TOC: 0.139}
  - id: AN-102
    unit: mol/L
    volume_l: 1000
    composition: {Al: 0.2345, NO3: 1.829, B: 0.001617, Ca: 0.006183, Cr: 0.01179, Na: 5.055,
                  K: 0.1315, Ni: 0.001205, Pb: 0.0004032, Si: 0.001664, Cl: 0.06365, F: 0.04692,
                  PO4: 0.01989, SO4: 0.08497, NO2: 0.9392, CO3: 0.4643, TOC: 1.473}
