// A feature's values, on a click or on Enter at the middle of the map.

import { fetchRows } from "../api.js";
import { element, factList } from "../dom.js";
import { formatCount, messageOf } from "../format.js";

/** @import { Answer } from "../types.js" */
/** @import { FeatureLayers } from "./features.js" */

/**
 * @param {Answer} answer
 * @param {maplibregl.MapGeoJSONFeature} feature
 */
async function describe({ result, mapData }, feature) {
  if (mapData?.is_aggregated) return factList([["rows in this cell", formatCount(feature.properties.count)]]);
  try {
    const [row] = await fetchRows(result, Number(feature.id), 1);
    const facts = result.columns.map(({ name }, i) => [name, row[i]]);
    // The mapped geometry is on show already, unless there is nothing else to tell.
    return factList(facts.filter((_, i) => i !== result.geometry || facts.length === 1));
  } catch (error) {
    return element("p", { className: "failure" }, messageOf(error));
  }
}

export class Inspector {
  /** @type {Answer | null} */
  answer = null;
  #popup = new maplibregl.Popup({ maxWidth: "300px", closeOnClick: false, focusAfterOpen: false });
  #openings = 0;
  #map;
  #layers;

  /**
   * @param {maplibregl.Map} map
   * @param {FeatureLayers} layers
   * @param {() => boolean} isDrawing
   */
  constructor(map, layers, isDrawing) {
    this.#map = map;
    this.#layers = layers;
    map.on("click", ({ lngLat }) => isDrawing() || this.#open(lngLat));
    map.getCanvas().addEventListener("keydown", (event) => {
      if (isDrawing() || event.ctrlKey || event.metaKey) return;
      if (event.key === "Enter") void this.#open(map.getCenter());
      if (event.key === "Escape" && this.#popup.isOpen()) {
        event.preventDefault();
        this.close();
      }
    });
  }

  close() {
    this.#openings += 1;
    this.#popup.remove();
  }

  /** @param {maplibregl.LngLat} place */
  async #open(place) {
    this.close();
    const opening = this.#openings;
    const feature = this.#layers.featureAt(this.#map.project(place));
    if (!feature || !this.answer) return;
    const content = await describe(this.answer, feature);
    content.role = "status";
    if (opening === this.#openings) this.#popup.setLngLat(place).setDOMContent(content).addTo(this.#map);
  }
}
