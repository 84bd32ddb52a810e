"""Plants, models, keys and outcomes."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _required(name: str, kind: type) -> sa.Column:
    return sa.Column(name, kind, nullable=False)


def _points_at(table: str, name: str, target: str, *, nullable: bool = False) -> sa.Column:
    key = sa.ForeignKey(f"{target}.id", name=f"fk_{table}_{name}")
    return sa.Column(name, sa.Integer, key, nullable=nullable)


def upgrade() -> None:
    op.create_table(
        "plant_versions",
        _required("id", sa.Integer),
        _required("name", sa.Text),
        _required("version", sa.Integer),
        _required("definition", sa.Text),
        _required("created_at", sa.BigInteger),
        _required("created_by", sa.Text),
        sa.PrimaryKeyConstraint("id", name="pk_plant_versions"),
        sa.UniqueConstraint("name", "version", name="uq_plant_versions_name_version"),
    )
    op.create_table(
        "model_versions",
        _required("id", sa.Integer),
        _required("name", sa.Text),
        _required("version", sa.Integer),
        _required("sha256", sa.Text),
        _required("origin", sa.Text),
        _required("created_at", sa.BigInteger),
        _required("created_by", sa.Text),
        _required("record", sa.JSON),
        _required("content", sa.LargeBinary),
        sa.PrimaryKeyConstraint("id", name="pk_model_versions"),
        sa.UniqueConstraint("name", "version", name="uq_model_versions_name_version"),
    )
    op.create_table(
        "model_aliases",
        _required("id", sa.Integer),
        _required("name", sa.Text),
        _required("alias", sa.Text),
        _points_at("model_aliases", "model_version_id", "model_versions"),
        _required("created_at", sa.BigInteger),
        _required("created_by", sa.Text),
        _required("reason", sa.Text),
        sa.PrimaryKeyConstraint("id", name="pk_model_aliases"),
        sa.Index("ix_model_aliases_name_alias_id", "name", "alias", "id"),
    )
    op.create_table(
        "model_sets",
        _required("id", sa.Integer),
        _points_at("model_sets", "plant_version_id", "plant_versions"),
        _required("sha256", sa.Text),
        sa.PrimaryKeyConstraint("id", name="pk_model_sets"),
        sa.UniqueConstraint("sha256", name="uq_model_sets_sha256"),
    )
    op.create_table(
        "model_set_members",
        _points_at("model_set_members", "model_set_id", "model_sets"),
        _required("property", sa.Text),
        _points_at("model_set_members", "model_version_id", "model_versions"),
        sa.PrimaryKeyConstraint("model_set_id", "property", name="pk_model_set_members"),
    )
    op.create_table(
        "plants",
        _required("name", sa.Text),
        _points_at("plants", "model_set_id", "model_sets"),
        _required("is_default", sa.Boolean),
        sa.Column("retired_at", sa.BigInteger),
        sa.PrimaryKeyConstraint("name", name="pk_plants"),
    )
    op.create_table(
        "api_keys",
        _required("id", sa.Integer),
        _required("name", sa.Text),
        _required("role", sa.Text),
        _required("sha256", sa.Text),
        _required("created_at", sa.BigInteger),
        sa.Column("revoked_at", sa.BigInteger),
        sa.PrimaryKeyConstraint("id", name="pk_api_keys"),
        sa.UniqueConstraint("name", name="uq_api_keys_name"),
        sa.UniqueConstraint("sha256", name="uq_api_keys_sha256"),
    )
    op.create_table(
        "outcomes",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), nullable=False),
        _required("token", sa.BigInteger),
        _required("created_at", sa.BigInteger),
        sa.Column("waste_loading", sa.Double),
        _points_at("outcomes", "model_set_id", "model_sets"),
        _points_at("outcomes", "api_key_id", "api_keys", nullable=True),
        _required("live", sa.Boolean),
        _required("status", sa.Text),
        sa.Column("engine", sa.Text),
        sa.Column("feed_id", sa.Text),
        _required("request", sa.LargeBinary),
        _required("outcome", sa.LargeBinary),
        sa.PrimaryKeyConstraint("id", name="pk_outcomes"),
        sa.Index("ix_outcomes_created_at", "created_at"),
        sa.Index("ix_outcomes_feed_id_id", "feed_id", "id"),
        sa.Index("ix_outcomes_live_id", "live", "id"),
        sa.Index("ix_outcomes_model_set_id_id", "model_set_id", "id"),
        sa.Index("ix_outcomes_status_id", "status", "id"),
    )
    op.create_table(
        "idempotency_keys",
        _points_at("idempotency_keys", "api_key_id", "api_keys"),
        _required("key", sa.Text),
        _required("fingerprint", sa.LargeBinary),
        _required("resource_id", sa.Text),
        _required("created_at", sa.BigInteger),
        sa.PrimaryKeyConstraint("api_key_id", "key", name="pk_idempotency_keys"),
    )
