"""Answers one workload on another engine: `peers.py ENGINE WORKLOAD NAME=FILE...`.

Prints the answer and its seconds as CSV. They run from opening the files to the answer: starting
Python and loading its libraries are not counted, although kelir's own start is.
"""

import csv
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import duckdb
import duckdb_extension_spatial
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pycanopy
import sedonadb
import shapely
from dbscan import DBSCAN
from scipy.spatial import cKDTree

import workloads
from workloads import Workload

Tables = dict[str, Path]
Answer = Sequence[object]
Job = Callable[[], Answer]

WKB_POINT_BYTES = 21
WKB_HEADER_BYTES = 5
LONGEST_CSV_LINE = 1 << 24


def quoted(file: Path) -> str:
    return "'" + str(file).replace("'", "''") + "'"


def on_sedonadb(sql: str, tables: Tables) -> Job:
    db = sedonadb.connect()
    # The first query loads libraries.
    db.sql("SELECT ST_AsText(ST_Point(0, 0))").to_arrow_table()

    def job() -> Answer:
        for name, file in tables.items():
            if file.suffix == ".csv":
                db.sql(f"SELECT id, ST_GeomFromText(geom) AS geom FROM {quoted(file)}").to_view(
                    name
                )
            else:
                db.read_parquet(file).to_view(name)
        return list(db.sql(sql).to_arrow_table().to_pylist()[0].values())

    return job


def on_duckdb(sql: str, tables: Tables) -> Job:
    db = duckdb.connect()
    extension = next(Path(duckdb_extension_spatial.__path__[0]).rglob("*.duckdb_extension"))
    db.execute(f"LOAD {quoted(extension)}; SET enable_progress_bar = false")

    def job() -> Answer:
        for name, file in tables.items():
            view = f"SELECT * FROM {quoted(file)}"
            if file.suffix == ".csv":
                source = f"read_csv({quoted(file)}, max_line_size = {LONGEST_CSV_LINE})"
                view = f"SELECT id, ST_GeomFromText(geom) AS geom FROM {source}"
            db.execute(f"CREATE VIEW {name} AS {view}")
        return list(db.execute(sql).fetchall()[0])

    return job


def read_geometries(file: Path) -> tuple[np.ndarray, np.ndarray]:
    if file.suffix == ".csv":
        table = pyarrow.csv.read_csv(file, pyarrow.csv.ReadOptions(block_size=LONGEST_CSV_LINE))
        return table["id"].to_numpy(), shapely.from_wkt(table["geom"].to_numpy())
    table = pq.read_table(file, columns=["id", "geom"])
    return table["id"].to_numpy(), shapely.from_wkb(table["geom"].to_numpy())


def read_points(file: Path, *columns: str) -> list[np.ndarray]:
    """Coordinates straight from the WKB bytes, which spares making geometries, then `columns`."""
    table = pq.read_table(file, columns=["geom", *columns])
    wkb = table["geom"].cast(pa.binary(WKB_POINT_BYTES)).combine_chunks()
    raw = np.frombuffer(wkb.buffers()[1], np.uint8, WKB_POINT_BYTES * len(wkb))
    xy = raw.reshape(-1, WKB_POINT_BYTES)[:, WKB_HEADER_BYTES:].copy().view("<f8")
    return [xy, *(table[name].to_numpy() for name in columns)]


def count_and_checksum(a_ids: np.ndarray, b_ids: np.ndarray) -> Answer:
    # In SQL the sum of no rows is null.
    return len(a_ids), ((a_ids * 31 + b_ids) % 1009).sum() if len(a_ids) else None


def shapely_join(predicate: str, tables: Tables) -> Answer:
    """What GeoPandas' sjoin does, less the data frames."""
    (a_ids, a), (b_ids, b) = read_geometries(tables["a"]), read_geometries(tables["b"])
    left, right = shapely.STRtree(b).query(a, predicate)
    return count_and_checksum(a_ids[left], b_ids[right])


def shapely_near(tables: Tables) -> Answer:
    ids, points = read_geometries(tables["a"])
    left, right = shapely.STRtree(points).query(points, "dwithin", workloads.NEAR_DEGREES)
    ordered = left < right
    return count_and_checksum(ids[left[ordered]], ids[right[ordered]])


def pairs_within(xy: np.ndarray, distance: float) -> tuple[np.ndarray, np.ndarray]:
    """Each pair once with the earlier row first, which is `a.id < b.id` as the ids ascend."""
    left, right = cKDTree(xy, balanced_tree=False).query_pairs(distance, output_type="ndarray").T
    return left, right


def scipy_near(tables: Tables) -> Answer:
    xy, ids = read_points(tables["a"], "id")
    left, right = pairs_within(xy, workloads.NEAR_DEGREES)
    return count_and_checksum(ids[left], ids[right])


def scipy_near_in_time(tables: Tables) -> Answer:
    xy, ids, times = read_points(tables["a"], "id", "ts")
    left, right = pairs_within(xy, workloads.NEAR_IN_TIME_DEGREES)
    close = np.abs(times[left] - times[right]) <= np.timedelta64(workloads.NEAR_IN_TIME_HOURS, "h")
    return count_and_checksum(ids[left[close]], ids[right[close]])


def scipy_nearest(tables: Tables) -> Answer:
    (a,), (b,) = read_points(tables["a"]), read_points(tables["b"])
    distances, _ = cKDTree(b, balanced_tree=False).query(a, workloads.NEIGHBOURS, workers=-1)
    return distances.size, distances.sum()


def pycanopy_contains(tables: Tables) -> Answer:
    polygons = pl.read_parquet(tables["a"], columns=["id", "geom"]).rename({"id": "zone"})
    zones = pycanopy.SpatialFrame.from_wkb_polygons(polygons, "geom")
    points = pl.read_parquet(tables["b"], columns=["id", "geom"])
    x, y = pycanopy.wkb_points_to_xy(points["geom"])
    probes = points.drop("geom").with_columns(x=x, y=y)
    found = zones.lazy().within_join(probes, "x", "y").select(["zone", "id"]).collect()
    return count_and_checksum(found["zone"].to_numpy(), found["id"].to_numpy())


def dbscan_clusters(tables: Tables) -> Answer:
    (xy,) = read_points(tables["a"])
    labels, _ = DBSCAN(xy, eps=workloads.CLUSTER_DEGREES, min_samples=workloads.CLUSTER_MIN_POINTS)
    clustered = labels[labels >= 0]
    return len(np.unique(clustered)), len(clustered)


SQL_ENGINES = {"SedonaDB": on_sedonadb, "DuckDB": on_duckdb}
LIBRARY_CALLS: dict[tuple[str, str], Callable[[Tables], Answer]] = {
    ("Shapely", workloads.BOXES_100K_1M.name): partial(shapely_join, "intersects"),
    ("Shapely", workloads.BOXES_1M_1M.name): partial(shapely_join, "intersects"),
    ("Shapely", workloads.POINTS_IN_COUNTRIES.name): partial(shapely_join, "contains"),
    ("Shapely", workloads.WKT_POINTS_IN_COUNTRIES.name): partial(shapely_join, "contains"),
    ("Shapely", workloads.NEAR_SELF_JOIN.name): shapely_near,
    ("SciPy", workloads.NEAR_SELF_JOIN.name): scipy_near,
    ("SciPy", workloads.NEAR_IN_SPACE_AND_TIME.name): scipy_near_in_time,
    ("SciPy", workloads.NEAREST_CITIES.name): scipy_nearest,
    ("PyCanopy", workloads.POINTS_IN_COUNTRIES.name): pycanopy_contains,
    ("dbscan", workloads.CLUSTERS.name): dbscan_clusters,
}


def prepare(engine: str, workload: Workload, tables: Tables) -> Job:
    if engine in SQL_ENGINES:
        return SQL_ENGINES[engine](workload.sql, tables)
    return partial(LIBRARY_CALLS[engine, workload.name], tables)


def main() -> None:
    engine, workload_name, *sources = sys.argv[1:]
    workload = next(each for each in workloads.WORKLOADS if each.name == workload_name)
    tables = {name: Path(file) for name, file in (source.split("=", 1) for source in sources)}
    job = prepare(engine, workload, tables)
    start = time.perf_counter()
    count, checksum = job()
    seconds = time.perf_counter() - start
    csv.writer(sys.stdout).writerows([["n", "checksum", "seconds"], [count, checksum, seconds]])


if __name__ == "__main__":
    main()
