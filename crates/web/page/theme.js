// Light or dark: as the system says, until the user chooses.

import { buttonById } from "./dom.js";
import { recall, remember } from "./storage.js";

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const changes = new EventTarget();
let chosen = recall("theme");

export const isDark = () => (chosen ? chosen === "dark" : systemIsDark.matches);

/** @param {() => void} listener */
export const onThemeChange = (listener) => changes.addEventListener("change", listener);

export function setUpTheme() {
  const button = buttonById("theme");
  const apply = () => {
    document.documentElement.dataset.theme = isDark() ? "dark" : "light";
    button.textContent = isDark() ? "Light" : "Dark";
    button.ariaLabel = `${button.textContent} theme`;
    changes.dispatchEvent(new Event("change"));
  };
  button.onclick = () => {
    chosen = isDark() ? "light" : "dark";
    remember("theme", chosen);
    apply();
  };
  systemIsDark.onchange = apply;
  apply();
}
