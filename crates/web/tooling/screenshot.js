// Writes the README's picture: the first example on the sample data, at laptop width.
import { join } from "node:path";
import { startBrowser, startServer } from "./launch.js";
import { WorkbenchPage } from "./workbench-page.js";

const server = await startServer([]);
let browser;
try {
  browser = await startBrowser();
  const workbench = await WorkbenchPage.open(browser, server.address);
  await workbench.page.locator("#examples button").first().click();
  await workbench.succeeded();
  await workbench.mapIsDrawn();
  await workbench.page.screenshot({ path: join(import.meta.dirname, "../../../docs/workbench.png") });
} finally {
  await browser?.close();
  await server.stop();
}
