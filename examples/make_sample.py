"""Writes trips.parquet, a year of made-up bicycle hires. The seed is fixed, so every run gives the same rows."""

import random
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

NUM_TRIPS = 2000
STATIONS = {"Harbour": 9, "Old Town": 7, "University": 6, "Central Station": 12, "Botanic Garden": 3, "Mill Lane": 2}
CENTS_PER_MINUTE = {"classic": 10, "electric": 25, "cargo": 35}
SCHEMA = pa.schema(
    [
        ("id", pa.int32()),
        ("started_at", pa.timestamp("us")),
        ("station", pa.string()),
        ("bike", pa.string()),
        ("minutes", pa.int32()),
        ("km", pa.float64()),
        ("fare", pa.decimal128(6, 2)),
        ("is_member", pa.bool_()),
        ("rating", pa.int8()),
    ]
)


def make_trip(number: int, generator: random.Random) -> dict[str, object]:
    (bike,) = generator.choices(list(CENTS_PER_MINUTE), weights=[6, 3, 1])
    minutes = 3 + int(generator.expovariate(1 / 18))
    is_member = generator.random() < 0.6
    return {
        "id": number,
        "started_at": datetime(2025, 1, 1) + timedelta(minutes=(number - 1) * 262 + generator.randrange(262)),
        "station": generator.choices(list(STATIONS), weights=list(STATIONS.values()))[0],
        "bike": bike,
        "minutes": minutes,
        "km": round(minutes * generator.uniform(0.15, 0.32), 1),
        "fare": Decimal(minutes * CENTS_PER_MINUTE[bike] + (0 if is_member else 100)) / 100,
        "is_member": is_member,
        "rating": generator.choice([None, None, 2, 3, 4, 4, 5, 5]),
    }


def main() -> None:
    generator = random.Random(1)
    trips = [make_trip(number, generator) for number in range(1, NUM_TRIPS + 1)]
    pq.write_table(pa.Table.from_pylist(trips, SCHEMA), Path(__file__).with_name("trips.parquet"), row_group_size=1000)


if __name__ == "__main__":
    main()
