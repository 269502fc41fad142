"""Random windows over random rows, against a plain reading of the standard's frame rules."""

import random
import statistics

import pytest

AGGREGATES = {
    "sum(x)": lambda xs: sum(present(xs)) if present(xs) else None,
    "count(*)": len,
    "count(x) FILTER (WHERE x > 2)": lambda xs: sum(x > 2 for x in present(xs)),
    "count(DISTINCT x)": lambda xs: len(set(present(xs))),
    "sum(DISTINCT x)": lambda xs: sum(set(present(xs))) if present(xs) else None,
    "median(x)": lambda xs: float(statistics.median(present(xs))) if present(xs) else None,
    "min(x)": lambda xs: min(present(xs), default=None),
    "bit_xor(x % 2)": lambda xs: sum(present(xs)) % 2 if present(xs) else None,
    "quantile_disc(x, 0.5)": lambda xs: sorted(present(xs))[(len(present(xs)) - 1) // 2] if present(xs) else None,
}
ORDERED = {
    "string_agg(x::VARCHAR, '')": lambda xs: "".join(map(str, present(xs))) or None,
    "first_value(x)": lambda xs: xs[0] if xs else None,
    "last_value(x IGNORE NULLS)": lambda xs: present(xs)[-1] if present(xs) else None,
    "nth_value(x, 3)": lambda xs: xs[2] if len(xs) > 2 else None,
}
EXCLUDES = ["NO OTHERS", "NO OTHERS", "CURRENT ROW", "GROUP", "TIES"]


def present(values):
    return [value for value in values if value is not None]


def spell(offset, unbounded):
    if offset is None:
        return f"UNBOUNDED {unbounded}"
    return "CURRENT ROW" if offset == 0 else f"{abs(offset)} {'PRECEDING' if offset < 0 else 'FOLLOWING'}"


def frame_of(position, keys, unit, start, end, exclude):
    """`keys` rise along the partition, with NULL as an infinity."""
    groups = sorted(set(keys))
    places = {"ROWS": range(len(keys)), "GROUPS": [groups.index(key) for key in keys], "RANGE": keys}[unit]
    for other, place in enumerate(places):
        is_own, is_peer = other == position, keys[other] == keys[position]
        is_cut = {"NO OTHERS": False, "CURRENT ROW": is_own, "GROUP": is_peer, "TIES": is_peer and not is_own}[exclude]
        after_start = start is None or place >= places[position] + start
        if after_start and (end is None or place <= places[position] + end) and not is_cut:
            yield other


@pytest.mark.parametrize("seed", range(40))
def test_frames_follow_their_definition(quern, seed):
    generator = random.Random(seed)

    def maybe(limit):
        return None if generator.random() < 0.15 else generator.randrange(limit)

    partitions, spread = generator.choice([1, 3, 20]), generator.choice([4, 200])
    rows = [(i, generator.randrange(partitions), maybe(spread), maybe(9)) for i in range(generator.choice([7, 150]))]
    descending, nulls_first = generator.random() < 0.5, generator.random() < 0.5
    unit, exclude = generator.choice(["ROWS", "RANGE", "GROUPS"]), generator.choice(EXCLUDES)
    low, high = sorted(generator.choice([-70, -9, -1, 0, 0, 2, 40]) for _ in range(2))
    start, end = generator.choice([None, low, low]), generator.choice([None, high, high])

    def key(row):
        return float("-inf" if nulls_first else "inf") if row[2] is None else -row[2] if descending else row[2]

    calls = AGGREGATES | ORDERED
    expected = {}
    for partition in range(partitions):
        members = sorted((row for row in rows if row[1] == partition), key=key)
        for position, row in enumerate(members):
            frame = [members[i][3] for i in frame_of(position, list(map(key, members)), unit, start, end, exclude)]
            results = [call(frame) for call in calls.values()]
            expected[row[0]] = tuple(None if result is None else str(result) for result in results)

    values = ", ".join(map(str, rows)).replace("None", "NULL::INTEGER")
    assert quern.rows(f"""
        SET threads = {generator.choice([1, 4])}; SET batch_size = {generator.choice([3, 2048])};
        SET morsel_size = {generator.choice([16, 100000])};
        SELECT {", ".join(call + " OVER w" for call in calls)} FROM (VALUES {values}) t(id, p, k, x)
        WINDOW w AS (PARTITION BY p ORDER BY k {"DESC" * descending} NULLS {"FIRST" if nulls_first else "LAST"}
            {unit} BETWEEN {spell(start, "PRECEDING")} AND {spell(end, "FOLLOWING")} EXCLUDE {exclude})
        ORDER BY id""") == [expected[row[0]] for row in rows]
