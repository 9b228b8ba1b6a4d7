// Shows only the features of a span of time.

import { buttonById, byId, inputById, selectById } from "../dom.js";
import { formatCount, formatTime } from "../format.js";
import { valuesOf } from "./colouring.js";

/** @import { Field } from "./colouring.js" */
/** @import { FeatureLayers } from "./features.js" */

const TICK_MS = 60;

export class TimeSlider {
  #layers;
  #slider = inputById("time-slider");
  #column = selectById("time-column");
  #span = selectById("time-span");
  /** @type {GeoJSON.Feature[]} */
  #features = [];
  #sortedTimes = new Float64Array();
  #playing = 0;

  /** @param {FeatureLayers} layers */
  constructor(layers) {
    this.#layers = layers;
    this.#slider.oninput = this.#span.onchange = () => this.#apply();
    this.#column.onchange = () => this.#readTimes();
    buttonById("time-play").onclick = () => (this.#playing ? this.#pause() : this.#play());
  }

  /**
   * @param {GeoJSON.Feature[]} features
   * @param {Field[]} fields
   * @param {boolean} keepsPosition
   */
  show(features, fields, keepsPosition) {
    this.#features = features;
    const times = fields.filter(({ kind }) => kind === "time");
    if (!keepsPosition || times.length !== this.#column.length) {
      this.#pause();
      this.#column.replaceChildren(...times.map(({ name, property }) => new Option(name, property)));
      this.#slider.value = this.#slider.max;
      this.#span.selectedIndex = 0;
    }
    byId("time-bar").hidden = times.length === 0;
    this.#readTimes();
  }

  #readTimes() {
    this.#sortedTimes = Float64Array.from(valuesOf(this.#features, this.#column.value)).sort();
    this.#apply();
  }

  #apply() {
    const times = this.#sortedTimes;
    this.#slider.disabled = buttonById("time-play").disabled = times.length === 0;
    if (times.length === 0) {
      byId("time-shown").textContent = "No times";
      return this.#layers.setFilter(true);
    }
    const extent = times[times.length - 1] - times[0];
    const position = this.#slider.valueAsNumber / Number(this.#slider.max);
    const share = Number(this.#span.value);
    const end = times[0] + extent * position;
    const start = end - extent * share;
    // At rest it hides nothing, not even features without a time.
    const showsAll = position === 1 && share === 1;
    const property = this.#column.value;
    /** @type {maplibregl.ExpressionSpecification} */
    const time = ["number", ["get", property], Number.MAX_VALUE];
    this.#layers.setFilter(showsAll || ["all", [">=", time, start], ["<=", time, end]]);

    const shown = showsAll
      ? this.#features.length
      : times.filter((epochMs) => epochMs >= start && epochMs <= end).length;
    const label = `${formatTime(end, extent)} · ${formatCount(shown)} shown`;
    byId("time-shown").textContent = this.#slider.ariaValueText = label;
  }

  #play() {
    if (this.#slider.value === this.#slider.max) this.#slider.value = this.#slider.min;
    buttonById("time-play").textContent = "Pause";
    this.#playing = setInterval(() => {
      // A large layer sets the pace, so that no step goes unseen.
      if (!this.#layers.isSettled) return;
      this.#slider.stepUp();
      this.#apply();
      if (this.#slider.value === this.#slider.max) this.#pause();
    }, TICK_MS);
  }

  #pause() {
    clearInterval(this.#playing);
    this.#playing = 0;
    buttonById("time-play").textContent = "Play";
  }
}
