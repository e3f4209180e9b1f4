"""Lets an analysis note what it left out."""

from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.execute("ALTER TABLE crawlyard.analyses ADD notes jsonb")
    op.execute("UPDATE crawlyard.analyses SET revision = -1 WHERE kind = 'duplicates'")
