"""The tables. Every change here needs a file in migrations/versions/."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    false,
)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


class Moment(TypeDecorator[datetime]):
    """Microseconds since 1970 in UTC: 8 bytes, and the same arithmetic in both databases."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> int | None:
        return None if value is None else (value - _EPOCH) // _MICROSECOND

    def process_result_value(self, value: int | None, dialect: Dialect) -> datetime | None:
        return None if value is None else _EPOCH + value * _MICROSECOND


def by_code_point(column: ColumnElement[str], dialect: Dialect) -> ColumnElement[str]:
    """For sorting as SQLite does. PostgreSQL would follow the server's language."""
    return column if dialect.name == "sqlite" else column.collate("C")


def now() -> datetime:
    return datetime.now(UTC)


RowNumber = BigInteger().with_variant(Integer, "sqlite")  # SQLite numbers only INTEGER keys

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

# Immutable.
plant_versions = Table(
    "plant_versions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("definition", Text, nullable=False),  # JSON as text, since outcomes rely on its order
    Column("created_at", Moment, nullable=False, default=now),
    Column("created_by", Text, nullable=False),
    UniqueConstraint("name", "version"),
)

# Immutable.
model_versions = Table(
    "model_versions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("sha256", Text, nullable=False),
    Column("origin", Text, nullable=False),
    Column("created_at", Moment, nullable=False, default=now),
    Column("created_by", Text, nullable=False),
    Column("record", JSON, nullable=False),
    Column("content", LargeBinary, nullable=False),
    UniqueConstraint("name", "version"),
)

# Append-only: the last row for a name and alias says where that alias points.
model_aliases = Table(
    "model_aliases",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("alias", Text, nullable=False),
    Column("model_version_id", ForeignKey("model_versions.id"), nullable=False),
    Column("created_at", Moment, nullable=False, default=now),
    Column("created_by", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Index(None, "name", "alias", "id"),
)

# Immutable: a plant version, with one model version for each of its properties.
model_sets = Table(
    "model_sets",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("plant_version_id", ForeignKey("plant_versions.id"), nullable=False),
    Column("sha256", Text, nullable=False, unique=True),
)

model_set_members = Table(
    "model_set_members",
    metadata,
    Column("model_set_id", ForeignKey("model_sets.id"), primary_key=True),
    Column("property", Text, primary_key=True),
    Column("model_version_id", ForeignKey("model_versions.id"), nullable=False),
)

# What serves now. One row names every version, so that no request can see a mixture.
plants = Table(
    "plants",
    metadata,
    Column("name", Text, primary_key=True),
    Column("model_set_id", ForeignKey("model_sets.id"), nullable=False),
    Column("is_default", Boolean, nullable=False, default=False),
    Column("retired_at", Moment),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("role", Text, nullable=False),
    Column("sha256", Text, nullable=False, unique=True),
    Column("created_at", Moment, nullable=False, default=now),
    Column("revoked_at", Moment),
    Column("allow_simulated", Boolean, nullable=False, server_default=false()),
)

# Immutable.
outcomes = Table(
    "outcomes",
    metadata,
    Column("id", RowNumber, primary_key=True),
    Column("token", BigInteger, nullable=False),  # the random part of the public id
    Column("created_at", Moment, nullable=False),
    Column("waste_loading", Double),
    Column("model_set_id", ForeignKey("model_sets.id"), nullable=False),
    Column("api_key_id", ForeignKey("api_keys.id")),
    Column("live", Boolean, nullable=False),
    Column("status", Text, nullable=False),
    Column("engine", Text),
    Column("feed_id", Text),
    Column("request", LargeBinary, nullable=False),
    Column("outcome", LargeBinary, nullable=False),
    Index(None, "feed_id", "id"),
    Index(  # see outcome_search.py
        "ix_outcomes_search",
        *("engine", "live", "status", "id", "created_at", "model_set_id", "feed_id"),
    ),
)

idempotency_keys = Table(
    "idempotency_keys",
    metadata,
    Column("api_key_id", ForeignKey("api_keys.id"), primary_key=True),
    Column("key", Text, primary_key=True),
    Column("fingerprint", LargeBinary, nullable=False),
    Column("resource_id", Text, nullable=False),
    Column("created_at", Moment, nullable=False, default=now),
)
