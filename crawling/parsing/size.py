"""The limit on what is read from one page or sitemap. Short references can resolve to far more than the body held."""

from crawlyard.crawling.records import Fault, FaultError

MAX_PARSED_CHARACTERS = 64_000_000


class ParsedSize:
    """Counts characters as they are collected, and fails the page once they are too many."""

    def __init__(self, max_bytes: int = 0) -> None:
        self.left = self._limit = max(MAX_PARSED_CHARACTERS, max_bytes)

    def add(self, characters: int) -> None:
        self.left -= characters
        if self.left < 0:
            detail = f"its resolved links, text and fields come to more than {self._limit:,} characters"
            raise FaultError(Fault.PARSED_TOO_LARGE, detail)

    def counted(self, text: str) -> str:
        self.add(len(text))
        return text
