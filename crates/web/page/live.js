// Runs a query again whenever the live tables change.

import { fetchAnswer, fetchChanges } from "./api.js";
import { buttonById } from "./dom.js";
import { messageOf } from "./format.js";

/** @import { Answer } from "./types.js" */

const REST_MS = 300;
const RETRY_MS = 3000;

export class LiveUpdates {
  /** @type {Answer | null} */
  #answer = null;
  #following = new AbortController();
  #isPaused = false;
  #isHeld = false;
  #show;
  #warn;

  /**
   * @param {(answer: Answer) => Promise<void>} show
   * @param {(message: string) => void} warn
   */
  constructor(show, warn) {
    this.#show = show;
    this.#warn = warn;
    buttonById("live").onclick = () => {
      this.#isPaused = !this.#isPaused;
      this.#restart();
    };
  }

  /** @param {Answer} answer The one on show, which is followed if it is live. */
  follow(answer) {
    this.#answer = answer.result.is_live ? answer : null;
    this.#isPaused = false;
    this.#restart();
  }

  /** @param {boolean} isHeld Updates wait while the user's own work runs, so as not to slow or overwrite it. */
  hold(isHeld) {
    this.#isHeld = isHeld;
    this.#restart();
  }

  #restart() {
    this.#following.abort();
    this.#following = new AbortController();
    const button = buttonById("live");
    button.hidden = !this.#answer;
    button.textContent = this.#isPaused ? "Paused" : "Live";
    button.classList.toggle("is-paused", this.#isPaused);
    if (!this.#isPaused && !this.#isHeld) void this.#poll(this.#following.signal);
  }

  /** @param {AbortSignal} signal */
  async #poll(signal) {
    let hasFailed = false;
    while (this.#answer && !signal.aborted) {
      const { query, result } = this.#answer;
      try {
        if (hasFailed || (await fetchChanges(result.changes, signal)) !== result.changes) {
          this.#answer = await fetchAnswer(query, signal);
          await this.#show(this.#answer);
        }
        hasFailed = false;
      } catch (error) {
        if (signal.aborted) return;
        hasFailed = true;
        this.#warn(`The live result is out of date, and will be tried again. ${messageOf(error)}`);
      }
      await new Promise((resolve) => setTimeout(resolve, hasFailed ? RETRY_MS : REST_MS));
    }
  }
}
