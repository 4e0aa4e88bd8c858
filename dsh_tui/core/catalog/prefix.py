"""A view of a growing list that stays as it was, without the cost of a copy."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import TypeVar, overload

T = TypeVar("T")


class Prefix(Sequence[T]):
    """What `growing` holds now. Its owner may go on appending, in any thread.

    `copies` has a stand-in for each member that the owner may still change.
    """

    def __init__(self, growing: list[T], copies: Mapping[T, T] | None = None) -> None:
        self._list, self._length, self._copies = growing, len(growing), copies

    def __len__(self) -> int:
        return self._length

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        if isinstance(index, slice):
            return [self[at] for at in range(self._length)[index]]
        member = self._list[range(self._length)[index]]
        return self._copies.get(member, member) if self._copies else member

    def __iter__(self) -> Iterator[T]:
        members, copies = islice(self._list, self._length), self._copies
        return (copies.get(member, member) for member in members) if copies else members
