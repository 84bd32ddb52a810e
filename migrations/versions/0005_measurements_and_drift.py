"""Measurements and their reviews, drift, and retrainings."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "measurements",
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("plant", sa.Text, nullable=False),
        sa.Column("property", sa.Text, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("model_version", sa.Integer, nullable=False),
        sa.Column("formulation_id", sa.Text, index=True),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("superseded_by", sa.Text),
        sa.Column("content", sa.Text, nullable=False),
        sa.UniqueConstraint("id", name="uq_measurements_id"),
        sa.Index("ix_measurements_model_number", "model", "number"),
        sa.Index("ix_measurements_status_number", "status", "number"),
    )
    op.create_table(
        "measurement_reviews",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column(
            "measurement_number",
            sa.Integer,
            sa.ForeignKey("measurements.number", name="fk_measurement_reviews_measurement_number"),
            nullable=False,
            index=True,
        ),
        sa.Column("decision", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("created_by", sa.Text, nullable=False),
    )
    op.create_table(
        "drift_watches",
        sa.Column("model", sa.Text, primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("watch", sa.JSON, nullable=False),
    )
    op.create_table(
        "drift_alarms",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("plant", sa.Text, nullable=False),
        sa.Column("property", sa.Text, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("cause", sa.Text, nullable=False),
        sa.Column("first_number", sa.Integer, nullable=False),
        sa.Column("raised_by_number", sa.Integer, nullable=False),
        sa.Column("last_number", sa.Integer, nullable=False),
        sa.Column("bias", sa.Double, nullable=False),
        sa.Column("widened_version", sa.Integer),
        sa.Column("widening", sa.Double),
        sa.Index("ix_drift_alarms_model_id", "model", "id"),
    )
    op.create_table(
        "retrainings",
        sa.Column(
            "job_id",
            sa.Text,
            sa.ForeignKey("jobs.id", name="fk_retrainings_job_id"),
            primary_key=True,
        ),
        sa.Column("model", sa.Text, nullable=False, index=True),
        sa.Column("last_number", sa.Integer, nullable=False),
    )
