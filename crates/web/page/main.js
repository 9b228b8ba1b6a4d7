// Starts the page.

import { fetchWorkspace } from "./api.js";
import { byId, setMessage } from "./dom.js";
import { messageOf } from "./format.js";
import { setUpTabs } from "./tabs.js";
import { setUpTheme } from "./theme.js";
import { Workbench } from "./workbench.js";

async function start() {
  setUpTheme();
  setUpTabs();
  try {
    return new Workbench(await fetchWorkspace());
  } catch (error) {
    byId("tables").replaceChildren();
    setMessage(byId("error"), `The workbench could not start. ${messageOf(error)} Reload the page to try again.`);
    return null;
  }
}

/** Exported so that tests can ask the map what it has drawn. */
export const workbench = await start();
