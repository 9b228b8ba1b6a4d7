// The map itself, with country outlines or the user's tiles beneath everything else.

import { isDark, onThemeChange } from "../theme.js";

const LIGHT = { water: "#e3ebf0", land: "#fbfbf9", border: "#c3cad0" };
const DARK = { water: "#12181e", land: "#242c34", border: "#414d58" };

/** @type {GeoJSON.FeatureCollection} */
export const NO_FEATURES = { type: "FeatureCollection", features: [] };

/**
 * @param {maplibregl.Map} map
 * @param {string} source
 * @param {GeoJSON.GeoJSON} data
 */
export function setSourceData(map, source, data) {
  /** @type {maplibregl.GeoJSONSource} */ (map.getSource(source)).setData(data);
}

/**
 * @param {maplibregl.Map} map
 * @param {string | null} tileUrl
 */
function addBaseLayers(map, tileUrl) {
  const outlines = new URL("../vendor/countries.geojson", import.meta.url).href;
  map.addSource("countries", { type: "geojson", data: outlines, maxzoom: 8, attribution: "Made with Natural Earth" });
  map.addLayer({ id: "water", type: "background" });
  map.addLayer({ id: "land", type: "fill", source: "countries", paint: { "fill-antialias": false } });
  map.addLayer({ id: "borders", type: "line", source: "countries", paint: { "line-width": 0.6 } });
  if (tileUrl) {
    // The outlines stay beneath, for where a tile fails to load.
    map.addSource("tiles", { type: "raster", tiles: [tileUrl], tileSize: 256 });
    map.addLayer({ id: "tiles", type: "raster", source: "tiles" });
  }
  const paint = () => {
    const colours = isDark() ? DARK : LIGHT;
    map.setPaintProperty("water", "background-color", colours.water);
    map.setPaintProperty("land", "fill-color", colours.land);
    map.setPaintProperty("borders", "line-color", colours.border);
  };
  onThemeChange(paint);
  paint();
}

/**
 * Throws where there is no WebGL.
 * @param {string | null} tileUrl
 * @returns {{map: maplibregl.Map, styled: Promise<void>}} Layers can be added once it is styled.
 */
export function createMap(tileUrl) {
  const map = new maplibregl.Map({
    container: "map",
    style: { version: 8, sources: {}, layers: [], transition: { duration: 0 } },
    center: [0, 25],
    zoom: 0,
    minZoom: -1,
    // With one world, a drawn longitude is always one that the data can have.
    renderWorldCopies: false,
    dragRotate: false,
    touchPitch: false,
    attributionControl: { compact: false },
  });
  map.touchZoomRotate.disableRotation();
  map.keyboard.disableRotation();
  map.addControl(new maplibregl.NavigationControl({ showCompass: false }));
  const styled = new Promise((resolve) => map.once("style.load", resolve)).then(() => addBaseLayers(map, tileUrl));
  return { map, styled };
}
