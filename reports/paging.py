"""Pagination. Every function that lists results takes a `Paging`, and returns a `ResultPage`."""

from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import dataclass
from itertools import islice
from typing import Generic, TypeVar

from msgspec import UNSET, Struct, UnsetType

T = TypeVar("T")


class ResultPage(Struct, Generic[T]):
    """One page of a long list. Pass `next` as `after` to get the following page. It is None on the last one.

    `total` is the length of the whole list, if that was counted.
    """

    items: list[T]
    next: int | None
    total: int | UnsetType = UNSET


@dataclass(frozen=True)
class Paging:
    """Selects a page of a list: `limit` items, starting `offset` items after the cursor `after`."""

    limit: int
    after: int = 0
    offset: int = 0
    with_total: bool = False

    @property
    def position(self) -> int:
        """The number of items to skip, in a list whose cursor is a position and not a key."""
        return self.after + self.offset

    def page(
        self, items: Iterable[T], key: Callable[[T], int] | None = None, total: int | UnsetType = UNSET
    ) -> ResultPage[T]:
        """Builds a page from the first `limit` items. It sets `next` only if `items` has more than that."""
        found = list(islice(items, self.limit + 1))
        cursor = None
        if len(found) > self.limit:
            cursor = key(found[-2]) if key else self.position + self.limit
        return ResultPage(found[: self.limit], cursor, total if self.with_total else UNSET)

    def slice(self, items: Iterable[T]) -> ResultPage[T]:
        """Returns this page of a complete list."""
        return self.page(islice(items, self.position, None), total=len(items) if isinstance(items, Sized) else UNSET)


def every_result_page(
    read: Callable[[Paging], Iterable[T]], key: Callable[[T], int], paging: Paging
) -> Iterator[list[T]]:
    """Yields the items of every page. Each call of `read` is a short transaction, so an export never delays vacuum."""
    while (page := paging.page(read(paging), key)).items:
        yield page.items
        if page.next is None:
            return
        paging = Paging(paging.limit, page.next)
