"""Limits how much is extracted from a page or sitemap. Short relative links can resolve to far more text than the body."""

from crawlyard.crawling.records import ErrorCode, PageError

MAX_PARSED_CHARACTERS = 64_000_000


class ParsedSize:
    """Counts extracted characters, and fails the page when they exceed the limit."""

    def __init__(self, max_bytes: int = 0) -> None:
        self.left = self._limit = max(MAX_PARSED_CHARACTERS, max_bytes)

    def add(self, characters: int) -> None:
        self.left -= characters
        if self.left < 0:
            detail = f"its link URLs, text and fields total more than {self._limit:,} characters"
            raise PageError(ErrorCode.PARSED_TOO_LARGE, detail)

    def counted(self, text: str) -> str:
        self.add(len(text))
        return text
