"""The user's instructions for reading a list of URLs."""

from dataclasses import dataclass

NO_COLUMN = "none"


@dataclass(frozen=True)
class ListOptions:
    """Options for reading a list. A column is given by its heading or by its number, counting from 1."""

    url_column: str | int | None = None
    target_column: str | int | None = None  # NO_COLUMN means that the list has no redirect targets.
    base_url: str | None = None

    @property
    def names_columns(self) -> bool:
        return self.url_column is not None or self.target_column is not None


AUTOMATIC = ListOptions()
