"""The queries. Each starts from files and returns a count and a checksum."""

from dataclasses import dataclass

PAIRS = "SELECT count(*) AS n, sum((a.id * 31 + b.id) % 1009) AS checksum FROM a JOIN b"
SQL_PEERS = ("SedonaDB", "DuckDB")

NEAR_DEGREES = 0.02
NEAR_IN_TIME_DEGREES = 0.1
NEAR_IN_TIME_HOURS = 1
NEIGHBOURS = 5
CLUSTER_DEGREES = 0.03
CLUSTER_MIN_POINTS = 10


@dataclass(frozen=True)
class Workload:
    name: str
    layers: dict[str, str]
    """The layer behind each table of the query."""
    sql: str
    peers: tuple[str, ...]
    """The other engines that can answer it."""


BOXES_100K_1M = Workload(
    "boxes-100k-1m",
    {"a": "boxes_100k.parquet", "b": "boxes_1m.parquet"},
    f"{PAIRS} ON ST_Intersects(a.geom, b.geom)",
    (*SQL_PEERS, "Shapely"),
)
BOXES_1M_1M = Workload(
    "boxes-1m-1m",
    {"a": "other_boxes_1m.parquet", "b": "boxes_1m.parquet"},
    f"{PAIRS} ON ST_Intersects(a.geom, b.geom)",
    (*SQL_PEERS, "Shapely"),
)
POINTS_IN_COUNTRIES = Workload(
    "points-in-countries",
    {"a": "countries.parquet", "b": "points_5m.parquet"},
    f"{PAIRS} ON ST_Contains(a.geom, b.geom)",
    (*SQL_PEERS, "Shapely", "PyCanopy"),
)
WKT_POINTS_IN_COUNTRIES = Workload(
    "wkt-points-in-countries",
    {"a": "countries.csv", "b": "points_2m.csv"},
    f"{PAIRS} ON ST_Contains(a.geom, b.geom)",
    (*SQL_PEERS, "Shapely"),
)
NEAR_SELF_JOIN = Workload(
    "near-self-join",
    {"a": "events_1m.parquet", "b": "events_1m.parquet"},
    f"{PAIRS} ON ST_DWithin(a.geom, b.geom, {NEAR_DEGREES}) AND a.id < b.id",
    (*SQL_PEERS, "Shapely", "SciPy"),
)
NEAR_IN_SPACE_AND_TIME = Workload(
    "near-in-space-and-time",
    {"a": "events_1m.parquet", "b": "events_1m.parquet"},
    f"{PAIRS} ON ST_DWithin(a.geom, b.geom, {NEAR_IN_TIME_DEGREES}) AND a.id < b.id"
    f" AND b.ts BETWEEN a.ts - INTERVAL '{NEAR_IN_TIME_HOURS} hour'"
    f" AND a.ts + INTERVAL '{NEAR_IN_TIME_HOURS} hour'",
    (*SQL_PEERS, "SciPy"),
)
NEAREST_CITIES = Workload(
    "nearest-cities",
    {"a": "events_1m.parquet", "b": "cities.parquet"},
    # A sum of distances is the same however an engine breaks ties.
    "SELECT count(*) AS n, sum(ST_Distance(a.geom, b.geom)) AS checksum"
    f" FROM a JOIN b ON ST_KNN(a.geom, b.geom, {NEIGHBOURS})",
    ("SedonaDB", "SciPy"),
)
CLUSTERS = Workload(
    "dbscan",
    {"a": "events_1m.parquet"},
    # These counts are the same whichever cluster a shared border point is given to.
    "SELECT count(DISTINCT c) AS n, count(c) AS checksum FROM"
    f" (SELECT ST_ClusterDBSCAN(geom, {CLUSTER_DEGREES}, {CLUSTER_MIN_POINTS}) OVER () AS c"
    " FROM a) AS clustered",
    ("dbscan",),
)

WORKLOADS = (
    BOXES_100K_1M,
    BOXES_1M_1M,
    POINTS_IN_COUNTRIES,
    WKT_POINTS_IN_COUNTRIES,
    NEAR_SELF_JOIN,
    NEAR_IN_SPACE_AND_TIME,
    NEAREST_CITIES,
    CLUSTERS,
)
