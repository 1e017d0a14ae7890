"""Local lists, comprehensions and Python's functions on iterables mean what they do in CPython."""

import heapq

import numpy as np

import fxjit as fx
from tests.frontend.same import same_as_python

Q = fx.Q16_16
SOME, NONE = Q.array([3, -1, "2.5", -7, 3, 4]), Q.zeros(0)
MANY = np.random.default_rng(1).integers(0, 20, 150)
MAZE = np.array([[0, 0, 0, 1], [1, 1, 0, 1], [0, 0, 0, 0], [0, 1, 1, 0]])


@same_as_python(0, 1, 100)
def test_append_and_pop(n):
    items = []
    for i in range(n):
        items.append((i, Q(i) / 2))
        if i % 3 == 2:
            items.pop()
    return items, len(items), bool(items), items.pop(), items.pop(len(items) // 2)


@same_as_python(0, 2, -1, 3, -4)
def test_a_literal(i):
    items = [1, 2, 3]
    items[0] += 10
    items[i] = Q("0.5")
    return items, items[i], items + [4], [0] * 2, items[1:], items[::-1], items == [11, 2, 3]


@same_as_python(0, 5)
def test_a_list_of_zeros(n):
    counts = [0] * n
    for x in MANY[: n * 20]:
        counts[x % n] += 1
    return counts, np.array([*[1, 2]]), counts.count(20), 20 in counts


@same_as_python(0, 3)
def test_two_names_for_one_list(n):
    a = [1]
    b = a
    for i in range(n):
        b.append(i)
    c = a.copy()
    c.extend(x * 2 for x in a)
    c += b
    c.reverse()
    return a, b, c, a is b, a is c


def fill(items, n):
    for i in range(n):
        items.append(i * i)


def evens(n):
    if n < 0:
        return None
    return [i for i in range(n) if i % 2 == 0]


@same_as_python(-1, 0, 5)
def test_helpers_take_and_give_lists(n):
    items = evens(n)
    if items is None:
        return [-1]
    fill(items, n)
    return items


@same_as_python(SOME, NONE)
def test_comprehensions(a):
    pairs = [(i, j) for i in range(len(a)) for j in range(i) if a[i] > a[j] if i != 4]
    return pairs, [y for x in a if (y := x * 2) > 0], [sum(x * z for z in a) for x in a]


@same_as_python(SOME, SOME[:1])
def test_arrays_from_lists(a):
    rows = Q.array([(x, -x) for x in a])
    return (
        rows,
        np.array([int(x) for x in a]),
        Q.array([a[0], 1, "0.5"]),
        a[[0, -1]],
        np.array([[1, 2], [3, len(a)]], np.int8),
    )


@same_as_python(SOME, NONE)
def test_reductions(a):
    return (
        sum(a),
        sum((x * x for x in a), Q(1)),
        any(x < -5 for x in a),
        all(x < 4 for x in a),
        sum(x > 0 for x in a),
    )


@same_as_python(SOME, NONE)
def test_min_and_max(a):
    usual = min((abs(x) for x in a), default=Q(9)), max(a, default=None)
    return (
        usual,
        min(range(len(a)), key=lambda i: a[i]),
        max(enumerate(a), key=lambda x: -abs(x[1] - 3)),
        min(a),
        max(a[0], a[1], key=abs),
    )


@same_as_python(np.array([2, 0, 5]))
def test_any_stops_at_the_first(a):
    return any(10 // int(x) > 1 for x in a), all(10 // int(x) > 7 for x in a)


@same_as_python(MANY, MANY[:1], MANY[:0], MANY[:7])
def test_sorts_are_stable(a):
    items = list(enumerate(a))
    items.sort(key=lambda x: x[1])
    return (
        items,
        sorted(enumerate(a), key=lambda x: x[1] // 3, reverse=True),
        sorted(a),
        sorted((3, 1, len(a))),
    )


@same_as_python(SOME, NONE)
def test_iterators(a):
    total = Q(0)
    for i, (x, k) in enumerate(zip(reversed(a), range(10, 0, -1), strict=False), start=1):
        total = total / 2 + x * k + i
    for i, x in enumerate(y for y in reversed([z + 1 for z in a]) if y > 0):
        if i == 3:
            break
        total += x * i
    return total, list(reversed(range(len(a))))


@same_as_python(SOME, NONE)
def test_a_lazy_iterator_reads_a_variable_late(a):
    step, total = len(a), 0
    for _, x in enumerate(y + step for y in reversed([3, 1, 2])):
        total += x
        step = total
    late = enumerate(y * step for y in range(3))
    step = 7
    return total, list(late)


@same_as_python(MANY, MANY[:1])
def test_heaps(a):
    heap, out = [], []
    for i, x in enumerate(a):
        heapq.heappush(heap, (int(x), i))
        if i % 3 == 2:
            out.append(heapq.heappop(heap))
    other = [int(x) for x in a]
    heapq.heapify(other)
    return heap, out, other


@same_as_python(MAZE)
def test_a_loop_sees_what_is_appended(maze):
    queue, steps = [(0, 0)], np.full(maze.shape, -1)
    steps[0, 0] = 0
    for y, x in queue:
        for dy, dx in ((0, 1), (1, 0), (0, -1), (-1, 0)):
            v, u = y + dy, x + dx
            if 0 <= v < 4 and 0 <= u < 4 and not maze[v, u] and steps[v, u] < 0:
                steps[v, u] = steps[y, x] + 1
                queue.append((v, u))
    return steps, queue


@same_as_python(1, 9)
def test_a_frontier_is_replaced(n):
    frontier, rounds = [n], 0
    while frontier:
        following = []
        for x in frontier:
            if x > 1:
                following += [x // 2, x // 3]
        frontier, rounds = following, rounds + len(following)
    return rounds


@same_as_python(6)
def test_a_list_shrinks_under_its_loop(n):
    items, seen = list(range(n)), 0
    for x in items:
        seen = seen * 10 + x + items.pop()
    for x in reversed(items):
        seen += x
        items.clear()
    return seen
