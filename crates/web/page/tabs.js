// The tabs beside the map, with the arrow keys that a tab list is expected to have.

import { byId } from "./dom.js";

export function setUpTabs() {
  const tabs = ["rows", "plan", "comparison"].map((name) => ({
    tab: byId(`${name}-tab`),
    panel: byId(`${name}-panel`),
  }));

  /** @param {number} chosen */
  function choose(chosen) {
    tabs.forEach(({ tab, panel }, position) => {
      tab.ariaSelected = String(position === chosen);
      tab.tabIndex = position === chosen ? 0 : -1;
      panel.hidden = position !== chosen;
    });
    tabs[chosen].tab.focus();
  }

  tabs.forEach(({ tab }, position) => {
    /** @type {Record<string, number>} */
    const targets = { ArrowLeft: position - 1, ArrowRight: position + 1, Home: 0, End: -1 };
    tab.onclick = () => choose(position);
    tab.onkeydown = (event) => {
      if (!(event.key in targets)) return;
      event.preventDefault();
      choose((targets[event.key] + tabs.length) % tabs.length);
    };
  });
}
