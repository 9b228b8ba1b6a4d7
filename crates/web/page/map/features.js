// The layers that draw a result.

import { isDark, onThemeChange } from "../theme.js";
import { NO_FEATURES, setSourceData } from "./base.js";

/** @import { MapData } from "../types.js" */

const SOURCE = "result";
const LAYERS = [
  { id: "result-areas", type: "fill", geometries: ["Polygon", "MultiPolygon"] },
  { id: "result-outlines", type: "line", geometries: ["Polygon", "MultiPolygon"] },
  { id: "result-lines", type: "line", geometries: ["LineString", "MultiLineString"] },
  { id: "result-points", type: "circle", geometries: ["Point", "MultiPoint"] },
];
const CLICK_REACH_PIXELS = 4;

export class FeatureLayers {
  #map;

  /** @param {maplibregl.Map} map */
  constructor(map) {
    this.#map = map;
    // A narrow buffer keeps most points in one tile only.
    map.addSource(SOURCE, { type: "geojson", data: NO_FEATURES, buffer: 16, tolerance: 0.2 });
    for (const { id, type } of LAYERS) {
      map.addLayer(/** @type {maplibregl.LayerSpecification} */ ({ id, type, source: SOURCE }));
    }
    map.setPaintProperty("result-areas", "fill-opacity", 0.7);
    map.setPaintProperty("result-outlines", "line-width", 0.6);
    map.setPaintProperty("result-lines", "line-width", 2);
    map.setPaintProperty("result-points", "circle-opacity", 0.9);
    const paintRims = () =>
      map.setPaintProperty("result-points", "circle-stroke-color", isDark() ? "#12181e" : "#ffffff");
    onThemeChange(paintRims);
    paintRims();
    this.setFilter(true);
  }

  /** @param {MapData | null} data */
  setData(data) {
    const features = data?.features ?? [];
    // Many points need to be small to show a pattern.
    const radius = features.length > 20_000 ? 1.5 : features.length > 1000 ? 2.5 : 5;
    this.#map.setPaintProperty("result-points", "circle-radius", [
      "interpolate",
      ["linear"],
      ["zoom"],
      2,
      radius,
      12,
      6,
    ]);
    this.#map.setPaintProperty("result-points", "circle-stroke-width", radius > 3 ? 1 : 0);
    setSourceData(this.#map, SOURCE, { type: "FeatureCollection", features });
  }

  /** @param {unknown} colour A colour, or an expression that gives one. */
  setColour(colour) {
    for (const { id, type } of LAYERS) this.#map.setPaintProperty(id, `${type}-color`, colour);
  }

  /** @param {maplibregl.ExpressionSpecification | true} condition */
  setFilter(condition) {
    for (const { id, geometries } of LAYERS) {
      this.#map.setFilter(id, ["all", ["match", ["geometry-type"], geometries, true, false], condition]);
    }
  }

  /** Whether the last change has been drawn. */
  get isSettled() {
    return this.#map.isSourceLoaded(SOURCE);
  }

  /**
   * The topmost feature at a pixel, or else one close by.
   * @param {maplibregl.Point} pixel
   * @returns {maplibregl.MapGeoJSONFeature | undefined}
   */
  featureAt({ x, y }) {
    const layers = LAYERS.map(({ id }) => id);
    const within = (/** @type {number} */ reach) =>
      this.#map.queryRenderedFeatures(
        [
          [x - reach, y - reach],
          [x + reach, y + reach],
        ],
        { layers },
      )[0];
    return within(0.5) ?? within(CLICK_REACH_PIXELS);
  }
}
