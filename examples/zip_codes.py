"""Find the metropolitan areas of the United States, as the places where ZIP codes are dense.

    python examples/zip_codes.py [zipcodes.csv]

Without a file, vega-datasets downloads its 42,049 ZIP codes, which are from GeoNames (CC BY 4.0).
"""

import sys

import pandas as pd
from vega_datasets import data

from vicinal import core


def metropolitan_areas(codes: pd.DataFrame, kilometers: float = 10, min_places: int = 20) -> pd.DataFrame:
    """One row for each area, largest first, named after the city with the most codes."""
    # Hundreds of codes can share one point, and would make a dense place by themselves. Counting each point
    # once misses a city that the file puts at only a few, such as Houston.
    places = codes[["latitude", "longitude"]].drop_duplicates()
    found = core.cluster(places, "dbscan", radius=kilometers, min_samples=min_places, metric=core.haversine)

    grouped = codes.merge(places.assign(area=found.labels)).query("area >= 0")  # Noise is -1.
    grouped["name"] = grouped.city + ", " + grouped.state
    areas = grouped.groupby("area").agg(
        name=("name", lambda names: names.mode()[0]), codes=("zip_code", "size"), lowest=("zip_code", "min")
    )
    return areas.sort_values("codes", ascending=False, kind="stable")


def main(file: str | None = None) -> None:
    # As numbers, the codes would lose their leading zeros.
    codes = pd.read_csv(file or data.zipcodes.url, dtype={"zip_code": str})
    areas = metropolitan_areas(codes)
    print(f"{len(areas)} areas hold {areas.codes.sum():,} of the {len(codes):,} ZIP codes. The largest:")
    print(areas.head(10).to_string(index=False))


if __name__ == "__main__":
    main(*sys.argv[1:])
