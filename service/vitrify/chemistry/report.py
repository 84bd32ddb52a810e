"""What a laboratory reports of one sample, and the feed that it comes to."""

from vitrify.chemistry.conversion import Conversion, Sample, per_litre
from vitrify.chemistry.units import Unit
from vitrify.errors import InvalidInputError

FEED_MASS = "feed_mass_kg"


class Report:
    """All but the analytes' own figures."""

    def __init__(self) -> None:
        self.sizes: dict[str, float] = {}
        """By their names in a feed, or `FEED_MASS`."""
        self.settings: dict[str, float] = {}
        """`rsd`, `volume_rsd`, a `density` in g/L, and a `multiplier` of every result."""
        self.analyte_rsd: dict[str, float] = {}
        self.traces: dict[str, tuple[float, Unit | None]] = {}
        self.below_detection: list[str] = []
        self.notes: list[str] = []
        """What was assumed."""

    @property
    def sample(self) -> Sample:
        return Sample(self.settings.get("density"), self.sizes.get("volume_l"))

    def feed_fields(self, amounts: dict[str, float], units: Conversion) -> dict[str, object]:
        """`amounts` have been multiplied by the conversion's factors."""
        is_plain = units.is_final and units.is_liquid and FEED_MASS not in self.sizes
        if is_plain and not (
            self.settings or self.traces or self.analyte_rsd or self.below_detection
        ):
            return {"unit": units.unit, "composition": amounts, **self.sizes}  # as most rows are
        sample, times = self.sample, self.settings.get("multiplier", 1)
        if times != 1:
            amounts = {name: times * amount for name, amount in amounts.items()}
        composition, oxide_grams = units.finish(amounts, sample)
        self._settle_size(units, oxide_grams)
        fields: dict[str, object] = {"unit": units.unit, "composition": composition, **self.sizes}
        fields |= {name: x for name, x in self.settings.items() if name.endswith("rsd")}
        if self.traces:
            fields["traces"] = {
                name: times * amount * units.trace(unit, name, sample, oxide_grams)
                for name, (amount, unit) in self.traces.items()
            }
        if self.analyte_rsd and (rsd := self._rsd(amounts, units)):
            fields["rsd"] = rsd
        if below := self.below_detection:
            analytes = (units.renamed(name) for name in below if name not in self.traces)
            traces = (name for name in below if name in self.traces)
            fields["below_detection"] = [*filter(None, analytes), *traces]
        return fields

    def _rsd(self, amounts: dict[str, float], units: Conversion) -> dict[str, float]:
        unmeasured = {own.name for own in units.analytes} - amounts.keys()
        named = {name: x for name, x in self.analyte_rsd.items() if name not in unmeasured}
        if named and "rsd" in self.settings:
            named = dict.fromkeys(amounts, self.settings["rsd"]) | named
        renamed = {name: name if name in self.traces else units.renamed(name) for name in named}
        return {new: named[name] for name, new in renamed.items() if new}

    def _settle_size(self, units: Conversion, oxide_grams: float) -> None:
        """Put the feed's own amount into the terms of a feed."""
        sizes, sample = self.sizes, self.sample
        if not units.is_liquid and len(sizes) > 1 and "volume_l" in sizes:
            del sizes["volume_l"]
            self.notes.append("the volume is not used, since the feed is a solid with another size")
        if units.is_liquid and "mass" in units.pers:
            self.notes.append(
                "results by mass are taken to be of the wet sample, as its density is"
            )
        if not (units.is_liquid or units.is_final):
            if "volume_l" in sizes:
                per_litre("mass", Sample(), "the analysis")
            self.notes.append("read as a solid, and turned into its oxides")
            if units.pers == {""} and not sizes:
                sizes["oxide_mass_kg"] = oxide_grams / 1000
        if (feed_kg := sizes.pop(FEED_MASS, None)) is None:
            return
        if sizes:
            raise InvalidInputError(f"give one size, not its mass and {min(sizes)}", "feed")
        if units.is_liquid:
            sizes["volume_l"] = 1000 * feed_kg / per_litre("mass", sample, "the feed's size")
        elif units.pers == {"mass"}:
            sizes["oxide_mass_kg"] = feed_kg * oxide_grams
        else:
            raise InvalidInputError("the feed's mass needs an analysis by mass", "feed")
