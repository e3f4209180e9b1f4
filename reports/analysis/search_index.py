"""Builds and reads the search index, which lists the positions of each lexeme (a stemmed word) in a crawl's pages.

Postgres parses and stems each distinct word once. Running `to_tsvector` on whole pages repeats that work for every
occurrence, and is several times slower.

The index consists of segments. A segment holds pages of one language, and numbers their words in a single sequence.
"""

import re
import struct
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import count, islice
from typing import NamedTuple

import msgspec
import numpy as np
import regex
from numpy.typing import NDArray

from crawlyard.crawling.parsing.text import UNSPACED
from crawlyard.models.database import Connection, as_array, as_json, value, values

Positions = NDArray[np.uint32]

MAX_INDEXED_CHARACTERS = 200_000
FIELDS = ("title and H1", "description", "main text")
FIELD_GAP = 1000  # unused positions before each field, so that no phrase spans two fields
SEGMENT_CHARACTERS = 16_000_000  # limits the memory that indexing takes
MAX_VOCABULARY = 2_000_000  # words and their lexemes remembered from one segment to the next
_BUCKETS = 512  # rows for each segment. A row for each lexeme would be slow to write.
_PAGES_PER_READ = 200
_WORDS_PER_PARSE = 20_000
_POSITION, _URL_ID = np.dtype("<u4"), np.dtype("<i8")

_LANGUAGES = {
    "en": "english", "de": "german", "fr": "french", "es": "spanish", "it": "italian", "pt": "portuguese",
    "nl": "dutch", "sv": "swedish", "da": "danish", "no": "norwegian", "nb": "norwegian", "fi": "finnish",
    "ru": "russian", "tr": "turkish", "hu": "hungarian", "ro": "romanian", "el": "greek", "ar": "arabic",
}  # fmt: skip
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
_NON_ASCII_SEPARATOR = regex.compile(r"[^\x00-\x7f\p{L}\p{M}\p{N}]")
_KNOWS_UNICODE = "SELECT tsvector_to_array(to_tsvector('simple', '“Ä”')) = '{ä}'"

# A page that declares no language is treated as English.
_PAGES_BY_LANGUAGE = """
    SELECT coalesce(%s::json ->> lower(split_part(coalesce(d.language, 'en'), '-', 1)), 'simple'), array_agg(u.id)
    FROM urls u JOIN documents d ON d.url_id = u.id WHERE u.crawl_id = %s GROUP BY 1"""

# `left` has to count characters, so it is kept for the texts that are too long to read whole.
_READ_PAGES = f"""
    SELECT url_id, concat_ws(' ', title, h1), coalesce(description, ''), main_start, main_length,
           (SELECT CASE WHEN octet_length(text) <= {MAX_INDEXED_CHARACTERS} THEN text
                        ELSE left(text, main_start + {MAX_INDEXED_CHARACTERS}) END FROM texts WHERE hash = text_hash)
    FROM documents WHERE url_id = ANY(%s::int8[]) ORDER BY url_id"""

# A word such as "e-mail" has several lexemes, and a stop word has none but still takes a position. The appended 0
# shows where the word ends. Without <, nothing is skipped as an HTML tag.
_PARSE_WORDS = """
    SELECT to_tsvector(%s::regconfig, word || ' 0')::text
    FROM string_to_table(replace(convert_from(%b, 'utf8'), '<', ' '), E'\\n') WITH ORDINALITY w(word, number)
    ORDER BY number"""
_TSVECTOR_ENTRY = re.compile(r"'((?:[^']|'')*)':([\d,]+)")

_READ_SEGMENTS = """
    SELECT language, url_ids, field_starts,
           ARRAY(SELECT positions FROM search_buckets b WHERE (b.crawl_id, b.segment) = (s.crawl_id, s.segment)
                 AND bucket = ANY((%s::json ->> language)::int[]))
    FROM search_segments s WHERE crawl_id = %s"""


class Segment(NamedTuple):
    """Pages of one language, with the positions of the lexemes that were asked for."""

    language: str
    url_ids: NDArray[np.int64]
    field_starts: Positions  # where each field of each page starts, and where the last one ends
    positions: dict[str, Positions]


class _Vocabulary:
    """The distinct words of one language, with the numbers of their lexemes. A word is any text between spaces."""

    def __init__(self, language: str) -> None:
        self._language = language
        self._words: dict[bytes, int] = defaultdict(count().__next__)
        self._lexemes: dict[str, int] = defaultdict(count(1).__next__)  # 0 is a position that has no lexeme
        # The lexemes of word n are `_parsed[_starts[n] : _starts[n + 1]]`.
        self._parsed = np.zeros(0, np.int64)
        self._starts = np.zeros(1, np.int32)

    @property
    def is_full(self) -> bool:
        return len(self._words) + len(self._parsed) > MAX_VOCABULARY

    def number_words(self, text: str) -> bytes:
        """Returns the numbers of a text's words, as 32-bit integers."""
        if not text.isascii():
            text = _UNSPACED_RUN.sub(lambda run: f" {' '.join(run[0])} ", text)
        words = text.encode().lower().split()
        return struct.pack(f"{len(words)}i", *map(self._words.__getitem__, words))

    def locate_lexemes(self, db: Connection, fields: list[bytes]) -> tuple[Positions, dict[str, Positions]]:
        """Returns where each field starts, and the positions of each lexeme."""
        self._parse_new_words(db)
        words = np.frombuffer(b"".join(fields), np.int32)
        widths = np.diff(self._starts).take(words)
        word_starts = np.zeros(len(words) + 1, np.int32)
        np.cumsum(widths, out=word_starts[1:])
        positions = np.arange(word_starts[-1], dtype=np.int32)
        lexemes = self._parsed.take(np.repeat(self._starts.take(words) - word_starts[:-1], widths) + positions)

        field_starts = word_starts[np.cumsum([0, *map(len, fields)]) // words.itemsize]
        gaps = FIELD_GAP * np.arange(len(field_starts), dtype=np.int32)
        positions += np.repeat(gaps[1:], np.diff(field_starts))

        # Sorting each lexeme and its position as one number is several times faster than a stable `argsort`.
        pairs = lexemes << 32 | positions
        pairs.sort()
        ends = np.searchsorted(pairs, np.arange(1, len(self._lexemes) + 2) << 32).tolist()
        in_order, spans = pairs.astype(_POSITION), zip(self._lexemes, ends, ends[1:], strict=False)
        found = {lexeme: in_order[start:end] for lexeme, start, end in spans if start < end}
        return (field_starts + gaps).astype(_POSITION), found

    def _parse_new_words(self, db: Connection) -> None:
        new = list(islice(self._words, len(self._starts) - 1, None))
        parsed: list[int] = []
        ends: list[int] = []
        for start in range(0, len(new), _WORDS_PER_PARSE):
            words = for_parser(db, b"\n".join(new[start : start + _WORDS_PER_PARSE]).decode()).encode()
            for (tsvector,) in db.execute(_PARSE_WORDS, [self._language, words]).fetchall():
                parsed += self._number_lexemes(tsvector)
                ends.append(len(self._parsed) + len(parsed))
        self._parsed = np.concatenate([self._parsed, np.array(parsed, np.int64)])
        self._starts = np.concatenate([self._starts, np.array(ends, np.int32)])

    def _number_lexemes(self, tsvector: str) -> list[int]:
        """Returns the number of the lexeme at each position of a word."""
        at = {
            int(position): lexeme
            for lexeme, positions in _TSVECTOR_ENTRY.findall(tsvector)
            for position in positions.split(",")
        }
        return [self._lexemes[unquote(at[each])] if each in at else 0 for each in range(1, max(at, default=0))]


def for_parser(db: Connection, text: str) -> str:
    """Lowercases text and removes its non-ASCII punctuation, if Postgres will not.

    In a database whose LC_CTYPE is C, every non-ASCII character counts as a letter that has no case.
    """
    return text if text.isascii() or value(db, _KNOWS_UNICODE) else _NON_ASCII_SEPARATOR.sub(" ", text.lower())


def unquote(lexeme: str) -> str:
    """Removes the escapes that Postgres adds to a lexeme in a tsvector or a tsquery."""
    return lexeme.replace("''", "'").replace("\\\\", "\\")


def compute(db: Connection, crawl_id: int) -> None:
    """Adds the crawl's new pages to its index."""
    stored = values(db, "SELECT url_ids FROM search_segments WHERE crawl_id = %s", [crawl_id])
    indexed = set(np.frombuffer(b"".join(stored), _URL_ID).tolist())
    for language, url_ids in db.execute(_PAGES_BY_LANGUAGE, [as_json(_LANGUAGES), crawl_id]).fetchall():
        _index_pages(db, crawl_id, language, sorted(set(url_ids) - indexed))


def _index_pages(db: Connection, crawl_id: int, language: str, url_ids: list[int]) -> None:
    vocabulary, size = _Vocabulary(language), 0
    pages: list[int] = []
    fields: list[bytes] = []
    for url_id, *texts in _read_fields(db, url_ids):
        pages.append(url_id)
        fields += map(vocabulary.number_words, texts)
        size += sum(len(text) + FIELD_GAP for text in texts)
        if size >= SEGMENT_CHARACTERS or url_id == url_ids[-1]:
            _write_segment(db, crawl_id, Segment(language, np.array(pages), *vocabulary.locate_lexemes(db, fields)))
            pages, fields, size = [], [], 0
            if vocabulary.is_full:
                vocabulary = _Vocabulary(language)


def _read_fields(db: Connection, url_ids: list[int]) -> Iterator[tuple[int, str, str, str]]:
    """Yields the id of each page, and its `FIELDS`."""
    for first in range(0, len(url_ids), _PAGES_PER_READ):
        rows = db.execute(_READ_PAGES, [as_array(url_ids[first : first + _PAGES_PER_READ])], binary=True).fetchall()
        for url_id, headings, description, start, length, text in rows:
            yield url_id, headings, description, text[start : start + min(length, MAX_INDEXED_CHARACTERS)]


def _bucket_of(lexeme: str) -> int:
    return zlib.crc32(lexeme.encode()) % _BUCKETS


def _write_segment(db: Connection, crawl_id: int, segment: Segment) -> None:
    number = value(db, "SELECT count(*) FROM search_segments WHERE crawl_id = %s", [crawl_id])
    db.execute(
        "INSERT INTO search_segments VALUES (%s, %s, %s, %b, %b)",
        [crawl_id, number, segment.language, segment.url_ids.astype(_URL_ID).tobytes(), segment.field_starts.tobytes()],
    )
    buckets: dict[int, dict[str, bytes]] = defaultdict(dict)
    for lexeme, positions in segment.positions.items():
        buckets[_bucket_of(lexeme)][lexeme] = positions.tobytes()
    with db.cursor().copy("COPY search_buckets FROM STDIN (FORMAT binary)") as copy:
        copy.set_types(["int8", "int4", "int4", "bytea"])
        for bucket, content in buckets.items():
            copy.write_row([crawl_id, number, bucket, msgspec.msgpack.encode(content)])


def read_segments(db: Connection, crawl_id: int, lexemes: Mapping[str, Iterable[str]]) -> Iterator[Segment]:
    """Yields the crawl's segments, each with the positions of the lexemes that are given for its language."""
    buckets = {language: as_array(set(map(_bucket_of, wanted))) for language, wanted in lexemes.items()}
    with db.cursor("segments", binary=True) as cursor:
        cursor.itersize = 4
        for language, url_ids, field_starts, contents in cursor.execute(_READ_SEGMENTS, [as_json(buckets), crawl_id]):
            stored: dict[str, memoryview] = {}
            for content in contents:
                stored |= msgspec.msgpack.decode(content, type=dict[str, memoryview])
            positions = {each: np.frombuffer(stored.get(each, b""), _POSITION) for each in lexemes.get(language, ())}
            yield Segment(language, np.frombuffer(url_ids, _URL_ID), np.frombuffer(field_starts, _POSITION), positions)
