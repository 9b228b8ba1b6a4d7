"""Writes systems.tsv.gz from the database of the PROJ that pyproj bundles.

Each line is one two-dimensional system of EPSG or Esri, and has five cells:

1. its code;
2. the code of the geographic system that it is based on; for a geographic one with another prime
   meridian than Greenwich, that of its twin on Greenwich;
3. its area of use: west, south, east and north;
4. its projection and ellipsoid in PROJ's notation, and for a geographic one also the meridian that
   sets it apart from its twin, and its likeliest shift to WGS 84, which may be "unknown";
5. its definition as a .prj file has it.

A reader takes the first line that fits, so current systems come before deprecated ones. A system
has a further line for each other name that Esri has given it.
"""

import gzip
import itertools
import math
import sqlite3
import warnings
from pathlib import Path

from pyproj import CRS, Transformer, get_codes
from pyproj.datadir import get_data_dir
from pyproj.enums import PJType, WktVersion
from pyproj.exceptions import CRSError
from pyproj.transformer import TransformerGroup

LEFT_OUT = {"datum", "ellps", "a", "b", "rf", "f", "R", "towgs84", "nadgrids", "pm"}
LEFT_OUT |= {"no_defs", "type", "wktext"}

# About two metres.
NEGLIGIBLE_DEGREES = 2e-5


def systems(kind: PJType) -> dict[int, CRS]:
    found = {}
    for authority in ("ESRI", "EPSG"):
        for code in filter(str.isdigit, get_codes(authority, kind, allow_deprecated=True)):
            crs = CRS.from_authority(authority, code)
            # Esri has taken a few numbers that are EPSG's too.
            if len(crs.axis_info) == 2 and (authority == "EPSG" or int(code) >= 37000):
                found[int(code)] = crs
    return found


def projection(crs: CRS) -> str:
    settings = crs.to_proj4().split()
    if crs.ellipsoid is None:
        raise CRSError("no ellipsoid")
    major, minor = crs.ellipsoid.semi_major_metre, crs.ellipsoid.semi_minor_metre
    # Some projections take a sphere whatever the datum's ellipsoid is.
    if any(one.startswith("+R=") or one in ("+f=0", f"+b={major:.0f}") for one in settings):
        minor = major
    kept = [one for one in settings if one[1:].split("=")[0] not in LEFT_OUT]
    return " ".join([*kept, f"+a={major!r}", f"+b={minor!r}"])


def shift(crs: CRS, definition: str) -> str:
    """PROJ's first choice if that is one Helmert transformation, or a mark for another shift."""
    for way in TransformerGroup(crs, 4326, always_xy=True).transformers[:1]:
        corner = way.area_of_use.bounds[:2] if way.area_of_use else (0.0, 0.0)
        reached = way.transform(*corner)
        # An operation that is used backwards still shows its own parameters, and rotations
        # have two conventions.
        for step, sign, turn in itertools.product(way.operations or (), (1, -1), (1, -1)):
            if step.towgs84:
                signs = [sign] * 3 + [sign * turn] * 3 + [sign]
                signed = (a * b + 0.0 for a, b in zip(signs, step.towgs84, strict=False))
                values = ",".join(f"{value:.10g}" for value in signed)
                own = Transformer.from_crs(f"{definition} +towgs84={values}", 4326, always_xy=True)
                if math.dist(own.transform(*corner), reached) < NEGLIGIBLE_DEGREES / 100:
                    return f" +towgs84={values}"
        if math.dist(reached, corner) > NEGLIGIBLE_DEGREES:
            return " +towgs84=unknown"
    return ""


def line(code: int, crs: CRS, codes_by_name: dict[str, int]) -> str:
    definition = projection(crs)
    base = codes_by_name.get(crs.geodetic_crs.name, 0) if crs.geodetic_crs else 0
    if crs.is_geographic and crs.prime_meridian:
        meridian = crs.prime_meridian
        twin = codes_by_name.get(crs.name.removesuffix(f" ({meridian.name})"), code)
        base = twin if meridian.longitude else code
        if base != code:
            degrees = math.degrees(meridian.longitude * meridian.unit_conversion_factor)
            definition += f" +pm={degrees:.12f}"
        elif not meridian.longitude:
            definition += shift(crs, definition)
    bounds = crs.area_of_use.bounds if crs.area_of_use else (-180, -90, 180, 90)
    area = " ".join(f"{side:g}" for side in bounds)
    return f"{code}\t{base}\t{area}\t{definition}\t{crs.to_wkt(WktVersion.WKT1_ESRI)}\n"


def esri_names(code: int, database: sqlite3.Connection) -> set[str]:
    query = """SELECT alt_name FROM alias_name WHERE code = ? AND source LIKE 'ESRI%'
        AND auth_name IN ('EPSG', 'ESRI') AND table_name IN ('geodetic_crs', 'projected_crs')"""
    return {name for (name,) in database.execute(query, [code])}


def main() -> None:
    warnings.simplefilter("ignore")
    geographic = systems(PJType.GEOGRAPHIC_2D_CRS)
    ranked = sorted(
        (geographic | systems(PJType.PROJECTED_CRS)).items(),
        key=lambda one: (one[1].is_projected, one[1].is_deprecated, one[0]),
    )
    codes_by_name = {crs.name: code for code, crs in reversed(ranked) if code in geographic}
    database = sqlite3.connect(Path(get_data_dir(), "proj.db"))
    text = ""
    for code, crs in ranked:
        try:
            own = line(code, crs, codes_by_name)
        except CRSError:
            print(f"left out, as PROJ cannot spell it: {code}")
            continue
        name = own.split('"')[1]
        for alias in [name, *sorted(esri_names(code, database) - {name})]:
            text += own.replace(f'"{name}"', f'"{alias}"', 1)
    Path(__file__).with_name("systems.tsv.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    main()
