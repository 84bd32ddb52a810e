"""Datasets, the models made from them, and the history of overrides and rollbacks."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def reference(table, column, target, **options):
    key = sa.ForeignKey(f"{target}.id", name=f"fk_{table}_{column}")
    return sa.Column(column, sa.Integer, key, nullable=False, **options)


def upgrade():
    op.create_table(
        "dataset_versions",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("sha256", sa.Text, nullable=False),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("file_name", sa.Text, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("created_by", sa.Text, nullable=False),
        sa.Column("summary", sa.JSON, nullable=False),
        sa.Column("parsed", sa.LargeBinary, nullable=False),
        sa.Column("file", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_dataset_versions"),
        sa.UniqueConstraint("name", "version", name="uq_dataset_versions_name_version"),
    )
    op.create_table(
        "model_datasets",
        reference("model_datasets", "model_version_id", "model_versions"),
        reference("model_datasets", "dataset_version_id", "dataset_versions"),
        sa.PrimaryKeyConstraint("model_version_id", "dataset_version_id", name="pk_model_datasets"),
    )
    op.create_table(
        "alias_overrides",
        reference("alias_overrides", "move_id", "model_aliases"),
        sa.Column("objections", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("move_id", name="pk_alias_overrides"),
    )
    op.create_table(
        "alias_rollbacks",
        reference("alias_rollbacks", "move_id", "model_aliases"),
        sa.PrimaryKeyConstraint("move_id", name="pk_alias_rollbacks"),
    )
