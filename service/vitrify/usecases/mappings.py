"""The mapping that a request gives for its file, which may build on one that a plant keeps."""

from typing import Annotated

from pydantic import Field

from vitrify.errors import InvalidInputError
from vitrify.spec import Name
from vitrify.tables.feed_rows import agreed_unit
from vitrify.tables.mapping import FileMapping
from vitrify.usecases.documents import MalformedError, parse_json, validate
from vitrify.usecases.service import Service

MAPPING_IN_WORDS = (
    'How to read the file, as JSON: `{"columns": {"Transfer": "volume_l"}, "ignore": ["DF"], '
    '"sheet": "final", "basis": "mol%", "encoding": "windows-1252"}`. Or the name of a mapping '
    "that the plant keeps."
)
MappingText = Annotated[str, Field(max_length=500_000, description=MAPPING_IN_WORDS)]


class AskedMapping(FileMapping):
    """How to read a file."""

    name: Name | None = None
    """A mapping that the plant keeps. The other fields add to it, or take the place of its own."""

    @classmethod
    def of(cls, given: object, unit: str | None = None) -> "AskedMapping":
        """From its fields, or a form's text. `unit` is the request's own option."""
        try:
            if isinstance(given, str):
                is_json = given.lstrip().startswith("{")
                given = parse_json(given.encode()) if is_json else {"name": given or None}
            asked = validate(cls, given)
        except (InvalidInputError, MalformedError) as error:
            cause, field = getattr(error, "cause", str(error)), getattr(error, "field", None)
            raise InvalidInputError(cause, ".".join(filter(None, ("mapping", field)))) from None
        return asked.model_copy(update={"unit": agreed_unit(asked.unit, unit)})

    def resolved(self, service: Service | None, plant: str | None) -> FileMapping:
        own = self.model_dump(exclude_defaults=True, exclude={"name"})
        if self.name is None:
            return FileMapping.model_construct(**own)
        assert service is not None, "a name needs the database"
        kept = service.site(service.serving_set_id(plant)).plant.mappings
        if (base := kept.get(self.name)) is None:
            cause = f"the plant has no such mapping; it has {', '.join(kept) or 'none'}"
            raise InvalidInputError(cause, "mapping.name")
        named = {heading.casefold() for heading in self.columns}
        own["columns"] = base.columns | self.columns
        own["ignore"] = (*(it for it in base.ignore if it.casefold() not in named), *self.ignore)
        return validate(FileMapping, base.model_dump() | own)
