"""A batch's corrections and verifications become one sequence of steps.

Where a batch has live steps, its planning ones become what-ifs.
"""

from collections import defaultdict

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

_ROW_NUMBER = sa.BigInteger().with_variant(sa.Integer, "sqlite")
_OUTCOME = sa.text("SELECT created_at, live FROM outcomes WHERE id = :number")
_CORRECTIONS = sa.text("SELECT first_formulation_id, formulation_id FROM corrections ORDER BY id")
_VERIFICATIONS = sa.text(
    "SELECT first_formulation_id, public_id, created_at, live, api_key_id FROM verifications"
    " WHERE first_formulation_id IS NOT NULL ORDER BY id"
)
_LIVE_BY_ROLE = sa.text(
    "UPDATE verifications SET live = :live WHERE api_key_id IN"
    " (SELECT id FROM api_keys WHERE role IN ('control_system', 'admin'))"
).bindparams(live=True)
_LIVE_BY_ID = sa.text("UPDATE verifications SET live = :live WHERE public_id = :id")


def upgrade() -> None:
    steps = op.create_table(
        "steps",
        sa.Column("id", _ROW_NUMBER, primary_key=True),
        sa.Column("step_id", sa.Text, nullable=False),
        sa.Column("first_formulation_id", sa.Text, nullable=False),
        sa.Column("number", sa.Integer),
        sa.UniqueConstraint("step_id", name="uq_steps_step_id"),
        sa.UniqueConstraint(
            "first_formulation_id", "number", name="uq_steps_first_formulation_id_number"
        ),
    )
    live = sa.Column("live", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("verifications", live)
    connection = op.get_bind()
    connection.execute(_LIVE_BY_ROLE)

    def outcome(public_id: str) -> tuple[int, bool]:
        """When it was made, and whether it is live. Its row number follows a token of 16 digits."""
        created_at, is_live = connection.execute(
            _OUTCOME, {"number": int(public_id[18:], 16)}
        ).one()
        return created_at, bool(is_live)

    batches = defaultdict(list)
    for first, step_id in connection.execute(_CORRECTIONS).all():
        batches[first].append((*outcome(step_id), step_id))
    for first, step_id, created_at, is_live, key in connection.execute(_VERIFICATIONS).all():
        if key is None and outcome(first)[1]:  # the command line, which has no role
            is_live = True
            connection.execute(_LIVE_BY_ID, {"live": True, "id": step_id})
        batches[first].append((created_at, bool(is_live), step_id))

    rows = []
    for first, later in batches.items():
        is_live_batch, count = outcome(first)[1] or any(step[1] for step in later), 0
        for _, is_live, step_id in sorted(later, key=lambda step: step[0]):
            count += is_live == is_live_batch
            number = count if is_live == is_live_batch else None
            rows.append({"step_id": step_id, "first_formulation_id": first, "number": number})
    op.bulk_insert(steps, rows)
    op.drop_table("corrections")
    op.drop_index("ix_verifications_first_formulation_id", "verifications")
    op.drop_column("verifications", "first_formulation_id")
