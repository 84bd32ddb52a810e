"""An alarm can be lifted, and keeps the threshold at which it was raised."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_HORIZON = 500
_PLANT_OF_EACH_ALARM = """
    SELECT id, (
        SELECT definition FROM plant_versions
        WHERE name = drift_alarms.plant AND (created_at <= drift_alarms.created_at OR version = 1)
        ORDER BY version DESC LIMIT 1
    ) FROM drift_alarms
"""


def upgrade() -> None:
    op.add_column("drift_alarms", sa.Column("threshold", sa.Double))
    op.add_column("drift_alarms", sa.Column("lifted_at", sa.BigInteger))
    op.add_column("drift_alarms", sa.Column("lifted_by", sa.Text))
    op.add_column("drift_alarms", sa.Column("lifted_because", sa.Text))
    connection = op.get_bind()
    for alarm_id, definition in connection.execute(sa.text(_PLANT_OF_EACH_ALARM)).all():
        plant = json.loads(definition)
        threshold = _HORIZON * len(plant["properties"]) / plant["learning"]["false_alarm_rate"]
        connection.execute(
            sa.text("UPDATE drift_alarms SET threshold = :threshold WHERE id = :id"),
            {"threshold": threshold, "id": alarm_id},
        )
