"""The named values of a row of `urls`."""

from enum import IntEnum

ROBOTS_DEPTH = -1  # robots.txt sorts before every page in the frontier
UNREACHED_DEPTH = 2**31 - 1  # a new row, until the first link to it is counted


class LinkType(IntEnum):
    """The best kind of link known to lead to a URL. Lower is better."""

    FOLLOW = 0
    NOFOLLOW = 1
    ASSET = 2
    REFERENCE = 3


class Seed(IntEnum):
    """Whether a URL is a seed, and how it was given."""

    NO = 0
    LISTED = 1
    TYPED = 2
