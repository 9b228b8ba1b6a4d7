import assert from "node:assert/strict";
import { eventually } from "../workbench-page.js";
import { seededIntegers, serving, tableOptions } from "./fixtures.js";

const random = seededIntegers(11);
const big = Array.from({ length: 120_000 }, (_, id) => ({
  id,
  lon: random(40_000) / 1000,
  lat: random(30_000) / 1000,
}));

const pageTest = serving((folder) => tableOptions(folder, { big }));

pageTest("100,000 features are drawn one by one", async (workbench, { page }) => {
  await workbench.preview("big");
  assert.match(await workbench.text("#summary"), /^100,000 rows/);
  assert.equal(await workbench.drawnCount(), 100_000);
  assert.equal(await page.locator("#map-note").isVisible(), false);
});

pageTest("more features are counted in cells, and the page says so", async (workbench) => {
  await workbench.run("SELECT * FROM big");
  assert.match(await workbench.text("#map-note"), /^Aggregated: 120,000 rows/);
  const cells = await workbench.drawnFeatures();
  assert.ok(cells.every(({ geometry }) => geometry.type.endsWith("Polygon")));
  assert.equal(
    cells.reduce((sum, { properties }) => sum + properties.count, 0),
    big.length,
  );
});

pageTest("cancelling a long query stops its work", async (workbench, { page, address }) => {
  const running = async () => (await (await fetch(`${address}api/status`)).json()).running;
  const { limits } = await (await fetch(`${address}api/workspace`)).json();
  await workbench.start("SELECT sum(a.id * b.id % 7) FROM big a, big b");
  await eventually(async () => assert.equal(await running(), 1));
  await workbench.button("Cancel").click();
  await workbench.finished();
  assert.equal(await workbench.text("#summary"), "Cancelled");
  assert.equal(await page.locator("#error").isVisible(), false);
  // Well within the server's own time limit, which would stop the query too.
  await eventually(async () => assert.equal(await running(), 0), Math.min(30, limits.seconds / 2) * 1000);

  await workbench.run("SELECT count(*) FROM big");
  assert.deepEqual(await workbench.rows(), [[String(big.length)]]);
});
