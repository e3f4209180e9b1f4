"""Keeps a SQLite full-text index of chunks up to date with a corpus: python search_index.py NAME index.db"""

import sqlite3
import sys

from crawlyard.api import Crawlyard, open_crawlyard

TABLES = """CREATE TABLE IF NOT EXISTS chunks (number INTEGER PRIMARY KEY, id TEXT UNIQUE);
            CREATE VIRTUAL TABLE IF NOT EXISTS search USING fts5(url UNINDEXED, headings, body);
            CREATE TABLE IF NOT EXISTS progress AS SELECT 0 AS cursor"""


def sync(index: sqlite3.Connection, yard: Crawlyard, name: str) -> int:
    """Applies the updates since the last call, and returns their number."""
    index.executescript(TABLES)
    (cursor,) = index.execute("SELECT cursor FROM progress").fetchone()
    count = 0
    with index:  # one transaction, so the cursor never runs ahead of the chunks
        for update in yard.chunk_updates(name, since=cursor):
            index.execute("INSERT OR IGNORE INTO chunks (id) VALUES (?)", [update.id])
            (row,) = index.execute("SELECT number FROM chunks WHERE id = ?", [update.id]).fetchone()
            index.execute("DELETE FROM search WHERE rowid = ?", [row])
            if update.change == "upsert":
                content = [row, update.url, " > ".join(update.headings) or update.title, update.text]
                index.execute("INSERT INTO search (rowid, url, headings, body) VALUES (?, ?, ?, ?)", content)
            index.execute("UPDATE progress SET cursor = ?", [update.cursor])
            count += 1
    return count


if __name__ == "__main__":
    with open_crawlyard() as opened:
        print(sync(sqlite3.connect(sys.argv[2]), opened, sys.argv[1]), "updates")
