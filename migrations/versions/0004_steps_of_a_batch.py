"""Corrections, and batches as they were really made."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_ROW_NUMBER = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "corrections",
        sa.Column("id", _ROW_NUMBER, primary_key=True),
        sa.Column("formulation_id", sa.Text, nullable=False),
        sa.Column("first_formulation_id", sa.Text, nullable=False, index=True),
        sa.UniqueConstraint("formulation_id", name="uq_corrections_formulation_id"),
    )
    op.create_table(
        "verifications",
        sa.Column("id", _ROW_NUMBER, primary_key=True),
        sa.Column("public_id", sa.Text, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column(
            "model_set_id",
            sa.Integer,
            sa.ForeignKey("model_sets.id", name="fk_verifications_model_set_id"),
            nullable=False,
        ),
        sa.Column(
            "api_key_id",
            sa.Integer,
            sa.ForeignKey("api_keys.id", name="fk_verifications_api_key_id"),
        ),
        sa.Column("first_formulation_id", sa.Text, index=True),
        sa.Column("request", sa.Text, nullable=False),
        sa.Column("verdict", sa.Text, nullable=False),
        sa.UniqueConstraint("public_id", name="uq_verifications_public_id"),
    )
