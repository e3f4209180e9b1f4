"""Replaces the search index with one that is faster to build. Each crawl is indexed again when it is next searched."""

from alembic import op

revision = "0017"
down_revision = "0016"

# EXTERNAL turns off compression, which takes long and saves little on these columns.
_SEARCH = """
    DROP TABLE search_entries;
    DELETE FROM analyses WHERE kind = 'search';
    CREATE TABLE search_segments (
        crawl_id int8 REFERENCES crawls ON DELETE CASCADE, segment int, language text NOT NULL,
        url_ids bytea NOT NULL, field_starts bytea NOT NULL, PRIMARY KEY (crawl_id, segment));
    CREATE TABLE search_buckets (
        crawl_id int8 REFERENCES crawls ON DELETE CASCADE, segment int, bucket int, positions bytea NOT NULL,
        PRIMARY KEY (crawl_id, segment, bucket));
    ALTER TABLE search_segments ALTER url_ids SET STORAGE EXTERNAL, ALTER field_starts SET STORAGE EXTERNAL;
    ALTER TABLE search_buckets ALTER positions SET STORAGE EXTERNAL"""


def upgrade() -> None:
    op.execute(_SEARCH)
