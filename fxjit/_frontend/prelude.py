"""Python's own functions and methods, written in portable code. The front end interprets these as
it does a user's helpers, and never runs them. Only here may code `yield`."""

from typing import Any

from fxjit._frontend.objects import Native
from fxjit._routines.integers import Member
from fxjit._routines.types import bare

_member: Any = Native(lambda kind, value: Member(kind, bare(value)))
MISSING: Any = object()


def sum_of(iterable: Any, /, start: Any = 0) -> Any:
    for x in iterable:
        start = start + x
    return start


def any_of(iterable: Any, /) -> bool:
    for x in iterable:
        if x:
            return True
    return False


def all_of(iterable: Any, /) -> bool:
    for x in iterable:
        if not x:
            return False
    return True


def first_of(iterator: Any, default: Any = MISSING, /) -> Any:
    """`next`, of an iterator that is not used again."""
    for x in iterator:
        return x
    if default is MISSING:
        raise StopIteration
    return default


def extreme(beats: Any, iterable: Any, key: Any = None, default: Any = MISSING) -> Any:
    """`min` or `max`."""
    best, best_rank = None, None
    for x in iterable:
        rank = x if key is None else key(x)
        if best_rank is None or beats(rank, best_rank):
            best, best_rank = x, rank
    if best is not None:
        return best
    if default is MISSING:
        raise ValueError("min() or max() of an empty sequence")
    return default


def contains(iterable: Any, item: Any) -> bool:
    for x in iterable:
        if x == item:
            return True
    return False


def compared(test: Any, a: Any, b: Any, is_order: bool) -> Any:
    """Two sequences go by their first items that differ."""
    for x, y in zip(a, b, strict=False):
        if not x == y:
            return test(x, y) if is_order else test(0, 1)
    return test(len(a), len(b))


def numbered(iterable: Any, n: int) -> Any:
    for x in iterable:
        yield n, x
        n += 1


def strictly(pairs: Any, lengths_differ: bool) -> Any:
    for x in pairs:
        yield x
    if lengths_differ:
        raise ValueError("the arguments of zip() differ in length")


def list_of(iterable: Any = (), /) -> Any:
    items = []
    for x in iterable:
        items.append(x)
    return items


def concatenated(a: Any, b: Any) -> Any:
    items = list(a)
    items.extend(b)
    return items


def repeated(items: Any, count: int) -> Any:
    return [x for _ in range(count) for x in items]


def sliced(items: Any, places: Any) -> Any:
    return [items[i] for i in places]


def index(self: Any, item: Any, /) -> int:
    for i, x in enumerate(self):
        if x == item:
            return i
    raise ValueError("the item is not in the sequence")


def count(self: Any, item: Any, /) -> int:
    return sum(1 for x in self if x == item)


def extend(self: Any, iterable: Any, /) -> None:
    for x in list(iterable):
        self.append(x)


def pop_at(self: Any, i: int) -> Any:
    if not -len(self) <= i < len(self):
        raise IndexError("pop index out of range")
    item = self[i]
    for k in range(i + len(self) if i < 0 else i, len(self) - 1):
        self[k] = self[k + 1]
    self.pop()
    return item


def reverse(self: Any, /) -> None:
    for i in range(len(self) // 2):
        self[i], self[-1 - i] = self[-1 - i], self[i]


def sort(self: Any, /, *, key: Any = None, reverse: bool = False) -> None:
    """As in CPython, the list is empty while its keys are found."""
    items = self.copy()
    self.clear()
    items = sorted_list(items, key=key, reverse=reverse)
    if self:
        raise ValueError("list modified during sort")
    self.extend(items)


def sorted_list(iterable: Any, /, *, key: Any = None, reverse: bool = False) -> Any:
    """A stable merge sort, from the bottom up."""
    pairs = [(x if key is None else key(x), x) for x in list(iterable)]
    if reverse:
        pairs.reverse()
    merged, width, n = pairs.copy(), 1, len(pairs)
    while width < n:
        for start in range(0, n, 2 * width):
            middle, stop = min(start + width, n), min(start + 2 * width, n)
            i, j = start, middle
            for k in range(start, stop):
                if j < stop and (i == middle or pairs[j][0] < pairs[i][0]):
                    merged[k], j = pairs[j], j + 1
                else:
                    merged[k], i = pairs[i], i + 1
        pairs, merged, width = merged, pairs, 2 * width
    return [pairs[n - 1 - k if reverse else k][1] for k in range(n)]


# Items that compare equal must end up in the places that `heapq` gives them.


def heappush(heap: Any, item: Any, /) -> None:
    heap.append(item)
    _lift(heap, 0, len(heap) - 1, item)


def heappop(heap: Any, /) -> Any:
    last = heap.pop()
    if not heap:
        return last
    first = heap[0]
    _sink(heap, 0, last)
    return first


def heapify(heap: Any, /) -> None:
    for top in range(len(heap) // 2 - 1, -1, -1):
        _sink(heap, top, heap[top])


def _lift(heap: Any, top: int, hole: int, item: Any) -> None:
    while hole > top and item < heap[hole - 1 >> 1]:
        heap[hole], hole = heap[hole - 1 >> 1], hole - 1 >> 1
    heap[hole] = item


def _sink(heap: Any, top: int, item: Any) -> None:
    hole = top
    while (child := 2 * hole + 1) < len(heap):
        child += child + 1 < len(heap) and not heap[child] < heap[child + 1]
        heap[hole], hole = heap[child], child
    _lift(heap, top, hole, item)


def enum_member(kind: Any, value: int, values: Any) -> Any:
    if value not in values:
        raise ValueError(f"{value} is not a valid {kind.__qualname__}")
    return _member(kind, value)


def flag_member(kind: Any, value: int, defined: int, keeps_others: bool) -> Any:
    """`defined` has the bits of all members. A negative value counts down from a power of 2."""
    limit = 1 << defined.bit_length()
    if not -limit <= value < limit or value & (limit - 1 ^ defined):
        if not keeps_others:
            raise ValueError(f"{value} has bits that {kind.__qualname__} does not define")
        limit = max(limit, 1 << value.bit_length())
    return _member(kind, value + limit if value < 0 else value)
