// Turns the world atlas, whose edges are arcs on a sphere, into GeoJSON for a flat map.
import { feature } from "topojson-client";
import { presimplify, quantile, simplify } from "topojson-simplify";

const SHARE_OF_VERTICES_KEPT = 0.35;

const rounded = (degrees) => Math.round(degrees * 100) / 100;

/** Lets longitudes run past 180, so that no edge jumps across the map at the antimeridian. */
function unwrapped(ring, nearLongitude) {
  let previous = nearLongitude;
  const points = ring.map(([longitude, latitude]) => {
    previous = longitude + 360 * Math.round((previous - longitude) / 360);
    return [rounded(previous), rounded(latitude)];
  });
  const [first, last] = [points[0], points.at(-1)];
  const circlesThePole = Math.abs(first[0] - last[0]) > 180;
  return circlesThePole ? [...points, [last[0], -90], [first[0], -90], first] : points;
}

function flattened(rings) {
  // The atlas gives Antarctica as a tiny ring at the pole, with the coast as its hole.
  const visible = rings.filter((ring) => ring.some(([, latitude]) => latitude > -89));
  const hasArea = (ring) => new Set(ring.map(String)).size >= 3;
  const flat = visible.map((ring) => unwrapped(ring, visible[0][0][0]));
  return flat.length > 0 && hasArea(flat[0]) ? flat.filter(hasArea) : [];
}

export function countryOutlines(atlas) {
  const weighted = presimplify(atlas);
  const simplified = simplify(weighted, quantile(weighted, SHARE_OF_VERTICES_KEPT));
  const features = feature(simplified, simplified.objects.countries).features.flatMap(({ geometry }) => {
    const polygons = geometry.type === "Polygon" ? [geometry.coordinates] : geometry.coordinates;
    const coordinates = polygons.map(flattened).filter((rings) => rings.length > 0);
    const country = { type: "Feature", properties: {}, geometry: { type: "MultiPolygon", coordinates } };
    return coordinates.length > 0 ? [country] : [];
  });
  return { type: "FeatureCollection", features };
}
