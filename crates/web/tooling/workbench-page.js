// Works the page as a user does, and asks its map what is drawn.
import { setTimeout as sleep } from "node:timers/promises";
import { PATIENCE_MS } from "./launch.js";

const RESULT_LAYERS = ["result-points", "result-lines", "result-areas"];

/** Repeats a check until it stops throwing. */
export async function eventually(check, patienceMs = PATIENCE_MS) {
  const deadline = Date.now() + patienceMs;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(200);
    }
  }
}

export class WorkbenchPage {
  /** Uncaught errors, breaches of the content policy, dialogs, and requests that leave the server. */
  problems = [];

  static async open(browser, address, options = {}) {
    // A zone far from UTC shows any time that is read as local.
    const page = await browser.newPage({
      viewport: { width: 1366, height: 800 },
      timezoneId: "Asia/Jakarta",
      ...options,
    });
    page.setDefaultTimeout(PATIENCE_MS);
    const workbench = new WorkbenchPage(page, address);
    await page.goto(address);
    workbench.map = await page.evaluateHandle(
      async (main) => (await import(main)).workbench.mapPanel.map,
      `${address}main.js`,
    );
    await workbench.mapIsDrawn();
    return workbench;
  }

  constructor(page, address) {
    this.page = page;
    page.on("pageerror", (error) => this.problems.push(error.stack));
    page.on("console", (message) => {
      const isRefusedRequest =
        message.text().startsWith("Failed to load resource") && message.location().url.includes("/api/");
      if (message.type() === "error" && !isRefusedRequest) this.problems.push(message.text());
    });
    page.on("dialog", (dialog) => {
      this.problems.push(`dialog: ${dialog.message()}`);
      return dialog.dismiss();
    });
    page.on("request", (request) => {
      if (/^https?:/.test(request.url()) && !request.url().startsWith(address)) this.problems.push(request.url());
    });
  }

  button(name) {
    return this.page.getByRole("button", { name, exact: true });
  }

  text(selector) {
    return this.page.locator(selector).innerText();
  }

  texts(selector) {
    return this.page.locator(selector).allTextContents();
  }

  async write(sql) {
    await this.page.getByRole("textbox", { name: "SQL" }).focus();
    await this.page.keyboard.press("ControlOrMeta+A");
    await this.page.keyboard.insertText(sql);
  }

  async start(sql) {
    await this.write(sql);
    await this.page.keyboard.press("ControlOrMeta+Enter");
  }

  async finished() {
    await this.page.locator("body:not(.is-busy)").waitFor();
  }

  async succeeded() {
    await this.finished();
    if (await this.page.locator("#error").isVisible()) throw new Error(await this.text("#error"));
  }

  async run(sql) {
    await this.start(sql);
    await this.succeeded();
  }

  async preview(table) {
    await this.page.locator("#tables button", { has: this.page.getByText(table, { exact: true }) }).click();
    await this.succeeded();
  }

  rows() {
    return this.page
      .locator("#rows tbody tr")
      .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));
  }

  mapIsDrawn() {
    return this.map.evaluate(
      (map, patienceMs) =>
        new Promise((resolve, reject) => {
          setTimeout(() => reject(new Error("The map did not come to rest.")), patienceMs);
          map.once("idle", () => resolve());
          map.triggerRepaint();
        }),
      PATIENCE_MS,
    );
  }

  async drawnCount() {
    await this.mapIsDrawn();
    return this.map.evaluate(
      (map, layers) => new Set(map.queryRenderedFeatures({ layers }).map(({ id }) => id)).size,
      RESULT_LAYERS,
    );
  }

  /** Each drawn feature once, with the colour that it has if it is a point. */
  async drawnFeatures() {
    await this.mapIsDrawn();
    return this.map.evaluate((map, layers) => {
      const features = map
        .queryRenderedFeatures({ layers })
        .map(({ id, properties, geometry, layer }) => [
          id,
          { properties, geometry, colour: String(layer.paint["circle-color"]) },
        ]);
      return [...new Map(features).values()];
    }, RESULT_LAYERS);
  }

  async lookAt(bounds) {
    await this.map.evaluate((map, box) => void map.fitBounds(box, { animate: false }), bounds);
    await this.mapIsDrawn();
  }

  camera() {
    return this.map.evaluate((map) => [...map.getCenter().toArray(), map.getZoom()]);
  }

  async pixelOf(position) {
    const corner = await this.page.locator("#map").boundingBox();
    const { x, y } = await this.map.evaluate((map, place) => ({ ...map.project(place) }), position);
    return [corner.x + x, corner.y + y];
  }

  async clickAt(position) {
    await this.page.mouse.click(...(await this.pixelOf(position)));
  }

  async drag(from, to) {
    await this.page.mouse.move(...(await this.pixelOf(from)));
    await this.page.mouse.down();
    await this.page.mouse.move(...(await this.pixelOf(to)), { steps: 3 });
    await this.page.mouse.up();
  }
}
