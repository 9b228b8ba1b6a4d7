// Puts an answer on the map, with its legend, time slider and notes.

import { buttonById, byId, emptyState, setMessage } from "../dom.js";
import { counted, formatCount } from "../format.js";
import { createMap } from "./base.js";
import { Drawing } from "./drawing.js";
import { FeatureLayers } from "./features.js";
import { Inspector } from "./inspector.js";
import { Legend } from "./legend.js";
import { TimeSlider } from "./time-slider.js";

/** @import { Area } from "../parameters.js" */
/** @import { Answer, MapData, Workspace } from "../types.js" */
/** @import { Field } from "./colouring.js" */

/** Where the map's projection ends. */
const FARTHEST_LATITUDE = 85;

/**
 * @param {Answer} answer
 * @returns {Field[]}
 */
function fieldsOf({ result, mapData }) {
  if (!mapData) return [];
  if (mapData.is_aggregated) return [{ property: "count", name: "rows per cell", kind: "number" }];
  return result.columns
    .map(({ name, kind }, i) => ({ property: `c${i}`, name, kind }))
    .filter(({ kind }) => kind !== "geometry");
}

/**
 * @param {Answer} answer
 * @param {number} featureLimit
 */
function noteOn({ result, mapData }, featureLimit) {
  if (!mapData)
    return result.geometry === null ? "This result has no geometry column to map." : "This result cannot be mapped.";
  const notes = [
    mapData.is_aggregated &&
      `Aggregated: ${counted(result.rows, "row")} are more than the ${formatCount(featureLimit)} that are drawn singly, so the map counts them in grid cells.`,
    mapData.unmapped > 0 && `Not on the map: ${counted(mapData.unmapped, "row")} with no geometry that can be shown.`,
  ];
  return notes.filter(Boolean).join(" ");
}

class MapPanel {
  #parts;
  #featureLimit;
  /** @type {MapData["bbox"]} */
  #extent = null;

  /**
   * @param {Workspace} workspace
   * @param {(area: Area | null) => void} onAreaChange
   */
  constructor(workspace, onAreaChange) {
    const { map, styled } = createMap(workspace.tile_url);
    this.map = map;
    this.#featureLimit = workspace.limits.features;
    this.#parts = styled.then(() => {
      const layers = new FeatureLayers(map);
      // The inspector listens first, so that the click that ends a drawing opens nothing.
      const inspector = new Inspector(map, layers, () => drawing.isActive);
      /** @type {Drawing} */
      const drawing = new Drawing(map, onAreaChange);
      return { layers, inspector, legend: new Legend(layers), timeSlider: new TimeSlider(layers) };
    });
    buttonById("fit").onclick = () => this.#fit();
  }

  /**
   * @param {Answer} answer
   * @param {boolean} isUpdate Whether it only follows a change in a live table.
   */
  async show(answer, isUpdate) {
    const { layers, inspector, legend, timeSlider } = await this.#parts;
    const [features, fields] = [answer.mapData?.features ?? [], fieldsOf(answer)];
    layers.setData(answer.mapData);
    legend.show(features, fields);
    timeSlider.show(features, fields, isUpdate);
    inspector.answer = answer;
    setMessage(byId("map-note"), noteOn(answer, this.#featureLimit));
    this.#extent = answer.mapData?.bbox ?? null;
    buttonById("fit").disabled = !this.#extent;
    if (isUpdate) return;
    inspector.close();
    // Whoever drew the query's area is looking at the right place already.
    if (!(answer.query.sql.includes("$area") && this.#showsExtent())) this.#fit();
  }

  #showsExtent() {
    const [extent, view] = [this.#extent, this.map.getBounds()];
    return extent !== null && view.contains([extent[0], extent[1]]) && view.contains([extent[2], extent[3]]);
  }

  #fit() {
    if (!this.#extent) return;
    const [west, south, east, north] = this.#extent;
    const clamped = (/** @type {number} */ latitude) =>
      Math.max(-FARTHEST_LATITUDE, Math.min(FARTHEST_LATITUDE, latitude));
    const isOnePlace = west === east && south === north;
    // The time bar may just have taken some of the map's height.
    this.map.resize();
    this.map.fitBounds([west, clamped(south), east, clamped(north)], {
      padding: 36,
      maxZoom: isOnePlace ? 6 : 16,
      animate: false,
    });
  }
}

/**
 * @param {Workspace} workspace
 * @param {(area: Area | null) => void} onAreaChange
 */
export function openMapPanel(workspace, onAreaChange) {
  try {
    return new MapPanel(workspace, onAreaChange);
  } catch (error) {
    console.warn(error);
    byId("map-panel").replaceChildren(
      emptyState(
        "No map",
        "The map needs WebGL, which this browser does not offer. Rows, plans and downloads still work.",
      ),
    );
    return null;
  }
}
