// The tools that draw $area, by pointer or by keyboard.

import { buttonById, byId, setMessage } from "../dom.js";
import { NO_FEATURES, setSourceData } from "./base.js";

/** @import { Area } from "../parameters.js" */
/** @typedef {"box" | "polygon" | "point"} Tool */
/** @typedef {[number, number]} Position */

const HINTS = {
  box: "Drag, or click two opposite corners.",
  polygon: "Click each corner, then the first or last one again.",
  point: "Click a place.",
};
const TOOLS = /** @type {Tool[]} */ (Object.keys(HINTS));
const KEYBOARD_HINT = "Arrows and Enter work too; Esc stops.";
const SAME_PLACE_PIXELS = 6;
const COLOUR = "#2f7df6";
const SOURCE = "area";

/**
 * @param {maplibregl.LngLat} place
 * @returns {Position}
 */
const positionOf = ({ lng, lat }) => [Number(Math.max(-180, Math.min(180, lng)).toFixed(6)), Number(lat.toFixed(6))];

/**
 * @param {Tool} tool
 * @param {Position[]} corners
 * @returns {Position[]}
 */
function ringOf(tool, corners) {
  if (tool !== "box") return [...corners, corners[0]];
  const [[west, east], [south, north]] = [0, 1].map((axis) =>
    corners.map((corner) => corner[axis]).sort((a, b) => a - b),
  );
  return [
    [west, south],
    [east, south],
    [east, north],
    [west, north],
    [west, south],
  ];
}

export class Drawing {
  #map;
  #onChange;
  /** @type {Tool | null} */
  #tool = null;
  /** @type {Position[]} */
  #corners = [];
  /** @type {GeoJSON.GeoJSON} */
  #finished = NO_FEATURES;

  /**
   * @param {maplibregl.Map} map
   * @param {(area: Area | null) => void} onChange
   */
  constructor(map, onChange) {
    this.#map = map;
    this.#onChange = onChange;
    this.#addLayers();
    for (const tool of TOOLS)
      buttonById(`draw-${tool}`).onclick = () => this.#choose(tool === this.#tool ? null : tool);
    buttonById("finish-polygon").onclick = () => this.#finish();
    buttonById("clear-area").onclick = () => this.#setArea(NO_FEATURES, null);

    // A double click that ends a drawing arrives after the tool is put away, and must not zoom.
    let lastClickDrew = false;
    map.on("click", ({ lngLat }) => {
      lastClickDrew = this.isActive;
      this.#addCorner(lngLat);
    });
    map.on("dblclick", (event) => lastClickDrew && event.preventDefault());
    map.on("mousemove", ({ lngLat }) => this.#sketch(lngLat));
    map.on("move", () => this.#sketch(map.getCenter()));
    map.on("mousedown", (event) => this.#dragBox(event));
    // This listener comes before the page's, where Escape cancels a query.
    byId("map-panel").addEventListener("keydown", (event) => this.#onKey(event));
  }

  get isActive() {
    return this.#tool !== null;
  }

  #addLayers() {
    const [map, source] = [this.#map, SOURCE];
    map.addSource(source, { type: "geojson", data: NO_FEATURES });
    map.addLayer({
      id: "area-fill",
      type: "fill",
      source,
      filter: ["==", "$type", "Polygon"],
      paint: { "fill-color": COLOUR, "fill-opacity": 0.07 },
    });
    map.addLayer({ id: "area-casing", type: "line", source, paint: { "line-color": "#ffffff", "line-width": 3.5 } });
    map.addLayer({
      id: "area-outline",
      type: "line",
      source,
      paint: { "line-color": COLOUR, "line-width": 2, "line-dasharray": [2, 1.5] },
    });
    map.addLayer({
      id: "area-corners",
      type: "circle",
      source,
      filter: ["==", "$type", "Point"],
      paint: {
        "circle-color": "#ffffff",
        "circle-radius": 3.5,
        "circle-stroke-color": COLOUR,
        "circle-stroke-width": 2.5,
      },
    });
  }

  /** @param {Tool | null} tool */
  #choose(tool) {
    this.#tool = tool;
    this.#corners = [];
    for (const other of TOOLS) buttonById(`draw-${other}`).ariaPressed = String(other === tool);
    Object.assign(buttonById("finish-polygon"), { hidden: tool !== "polygon", disabled: true });
    buttonById("clear-area").hidden = tool !== null || this.#finished === NO_FEATURES;
    setMessage(byId("drawing-hint"), tool ? `${HINTS[tool]} ${KEYBOARD_HINT}` : "");
    byId("map").classList.toggle("is-drawing", tool !== null);
    setSourceData(this.#map, SOURCE, tool ? NO_FEATURES : this.#finished);
    this.#map.getCanvas().focus();
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    if (!this.#tool || event.ctrlKey || event.metaKey) return;
    if (event.key === "Escape") this.#choose(null);
    else if (event.key === "Enter" && event.target === this.#map.getCanvas()) this.#addCorner(this.#map.getCenter());
    else return;
    event.preventDefault();
  }

  /** @param {maplibregl.MapMouseEvent} press */
  #dragBox(press) {
    if (this.#tool !== "box" || this.#corners.length > 0 || press.originalEvent.button !== 0) return;
    // Otherwise the drag would pan the map.
    press.preventDefault();
    this.#addCorner(press.lngLat);
    const release = (/** @type {MouseEvent} */ { clientX, clientY }) => {
      const { left, top } = this.#map.getCanvas().getBoundingClientRect();
      this.#addCorner(this.#map.unproject([clientX - left, clientY - top]));
    };
    document.addEventListener("mouseup", release, { once: true });
  }

  /** @param {maplibregl.LngLat} place */
  #addCorner(place) {
    if (!this.#tool) return;
    const corners = this.#corners;
    const pixel = this.#map.project(place);
    const ends = [...corners.slice(0, 1), ...corners.slice(-1)];
    if (ends.some((corner) => this.#map.project(corner).dist(pixel) < SAME_PLACE_PIXELS)) {
      if (corners.length >= 3) this.#finish();
      return;
    }
    corners.push(positionOf(place));
    buttonById("finish-polygon").disabled = corners.length < 3;
    if (this.#tool === "point" || (this.#tool === "box" && corners.length === 2)) this.#finish();
    else this.#sketch(place);
  }

  /** @param {maplibregl.LngLat} nextCorner */
  #sketch(nextCorner) {
    if (!this.#tool || this.#corners.length === 0) return;
    /** @type {GeoJSON.Geometry[]} */
    const geometries = [
      { type: "LineString", coordinates: ringOf(this.#tool, [...this.#corners, positionOf(nextCorner)]) },
      { type: "MultiPoint", coordinates: this.#corners },
    ];
    setSourceData(this.#map, SOURCE, { type: "GeometryCollection", geometries });
  }

  #finish() {
    const shape = this.#tool;
    if (shape === "point") {
      const [coordinates] = this.#corners;
      this.#setArea({ type: "Point", coordinates }, { shape, wkt: `POINT(${coordinates.join(" ")})` });
    } else if (shape) {
      const ring = ringOf(shape, this.#corners);
      const wkt = `POLYGON((${ring.map((corner) => corner.join(" ")).join(", ")}))`;
      this.#setArea({ type: "Polygon", coordinates: [ring] }, { shape, wkt });
    }
  }

  /**
   * @param {GeoJSON.GeoJSON} geometry
   * @param {Area | null} area
   */
  #setArea(geometry, area) {
    this.#finished = geometry;
    this.#choose(null);
    this.#onChange(area);
  }
}
