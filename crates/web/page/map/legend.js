// The choice of a column to colour by, and the legend of its colours.

import { byId, element, selectById } from "../dom.js";
import { PLAIN_COLOUR, colouringOf } from "./colouring.js";

/** @import { Field } from "./colouring.js" */
/** @import { FeatureLayers } from "./features.js" */

const DULL_COLUMN = /^(id|fid|x|y|lon|lng|lat|longitude|latitude)$/i;

export class Legend {
  #layers;
  #select = selectById("colour-by");
  /** @type {GeoJSON.Feature[]} */
  #features = [];
  /** @type {Field[]} */
  #fields = [];

  /** @param {FeatureLayers} layers */
  constructor(layers) {
    this.#layers = layers;
    this.#select.onchange = () => this.#apply();
  }

  /**
   * @param {GeoJSON.Feature[]} features
   * @param {Field[]} fields
   */
  show(features, fields) {
    this.#features = features;
    // The user's choice stands for as long as the columns do.
    if (JSON.stringify(fields) !== JSON.stringify(this.#fields)) {
      this.#fields = fields;
      this.#select.replaceChildren(
        new Option("none", ""),
        ...fields.map(({ name, property }) => new Option(name, property)),
      );
      this.#select.value =
        fields.find(({ name, kind }) => kind === "number" && !DULL_COLUMN.test(name))?.property ?? "";
      this.#select.disabled = fields.length === 0;
    }
    this.#apply();
  }

  #apply() {
    const field = this.#fields.find(({ property }) => property === this.#select.value);
    const { expression, legend } = field
      ? colouringOf(this.#features, field)
      : { expression: PLAIN_COLOUR, legend: [] };
    this.#layers.setColour(expression);
    byId("legend").hidden = legend.length === 0;
    byId("legend-title").textContent = field?.name ?? "";
    byId("legend-entries").replaceChildren(
      ...legend.map(({ colour, label }) => {
        const swatch = element("span", { className: "swatch" });
        swatch.style.background = colour;
        return element("li", { title: label }, swatch, element("span", {}, label));
      }),
    );
  }
}
