"""One index for every search of the history, in place of four that each served one filter."""

from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    for columns in ("created_at", "live_id", "model_set_id_id", "status_id"):
        op.drop_index(f"ix_outcomes_{columns}", "outcomes")
    op.create_index(
        "ix_outcomes_search",
        "outcomes",
        ["engine", "live", "status", "id", "created_at", "model_set_id", "feed_id"],
    )
