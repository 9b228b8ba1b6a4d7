"""Writes systems.tsv.gz from the database of the PROJ that pyproj bundles.

Each line is one two-dimensional system of EPSG or Esri, and has four cells:

1. its code;
2. the EPSG code of the geographic system that it is based on, or 0 if that is Esri's own;
3. its projection and ellipsoid in PROJ's notation, without the datum;
4. its definition as a .prj file has it.

A reader takes the first line that fits, so current systems come before deprecated ones.
"""

import gzip
import warnings
from pathlib import Path

from pyproj import CRS, get_codes
from pyproj.enums import PJType, WktVersion
from pyproj.exceptions import CRSError

# Longitudes stay relative to the datum's own prime meridian, as in the registry of datum shifts.
DATUM_KEYS = {"datum", "ellps", "a", "b", "rf", "f", "R", "towgs84", "nadgrids", "pm"}
OTHER_KEYS = {"no_defs", "type", "wktext"}


def projection(crs: CRS) -> str:
    settings = [one for one in crs.to_proj4().split() if one[1:].split("=")[0] not in OTHER_KEYS]
    ellipsoid = crs.ellipsoid
    if ellipsoid is None:
        raise CRSError("no ellipsoid")
    # Some projections take a sphere whatever the datum's ellipsoid is.
    radii = [one for one in settings if one.startswith(("+R=", "+a=", "+b=", "+f=0"))]
    is_spherical = "+f=0" in radii or len({one[3:] for one in radii}) == 1 < len(radii)
    is_spherical |= any(one.startswith("+R=") for one in radii)
    major = ellipsoid.semi_major_metre
    minor = major if is_spherical else ellipsoid.semi_minor_metre
    kept = [one for one in settings if one[1:].split("=")[0] not in DATUM_KEYS]
    return " ".join([*kept, f"+a={major!r}", f"+b={minor!r}"])


def line(code: str, crs: CRS) -> str:
    base = crs.geodetic_crs.to_json_dict().get("id", {}) if crs.geodetic_crs else {}
    base_code = base["code"] if base.get("authority") == "EPSG" else 0
    return f"{code}\t{base_code}\t{projection(crs)}\t{crs.to_wkt(WktVersion.WKT1_ESRI)}\n"


def main() -> None:
    warnings.simplefilter("ignore")
    lines: list[tuple[tuple[bool, bool, int], str]] = []
    for kind in (PJType.GEOGRAPHIC_2D_CRS, PJType.PROJECTED_CRS):
        for authority in ("EPSG", "ESRI"):
            for code in filter(str.isdigit, get_codes(authority, kind, allow_deprecated=True)):
                crs = CRS.from_authority(authority, code)
                # Esri has taken a few numbers that are EPSG's too.
                if len(crs.axis_info) != 2 or (authority == "ESRI" and int(code) < 37000):
                    continue
                try:
                    rank = (crs.is_projected, crs.is_deprecated, int(code))
                    lines.append((rank, line(code, crs)))
                except CRSError:
                    print(f"left out, as PROJ cannot spell it: {authority}:{code}")
    text = "".join(text for _, text in sorted(lines))
    Path(__file__).with_name("systems.tsv.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    main()
