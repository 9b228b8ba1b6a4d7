import assert from "node:assert/strict";
import { serving } from "./fixtures.js";

const pageTest = serving(() => []);

pageTest("with no tables, every example gives rows over the built-in base map", async (workbench, { page }) => {
  assert.deepEqual((await workbench.texts("#tables strong")).sort(), ["cities", "countries", "earthquakes"]);
  const isLand = (place) =>
    workbench.map.evaluate(
      (map, at) => map.queryRenderedFeatures(map.project(at), { layers: ["land"] }).length > 0,
      place,
    );
  // Russia crosses the antimeridian, and would cover the sea beside Norway if that were mishandled.
  assert.deepEqual([await isLand([100, 66]), await isLand([0, 66])], [true, false]);

  const examples = await page.locator("#examples button").all();
  assert.ok(examples.length >= 4);
  for (const example of examples) {
    await example.click();
    await workbench.succeeded();
    assert.ok((await workbench.rows()).length > 0, await example.innerText());
  }
});
