import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { promisify } from "node:util";
import { PATIENCE_MS, kelirBinary, kelirEnvironment, requiredSetting } from "../launch.js";
import { eventually } from "../workbench-page.js";
import { serving, writeCsv } from "./fixtures.js";

const broker = requiredSetting("KELIR_TEST_BROKER", "the HOST:PORT of a running Kafka broker");
const topic = `kafka://${broker}/ships-${randomUUID()}`;

const departed = [
  { id: 1, lon: 2.5, lat: 54.5 },
  { id: 2, lon: 4.5, lat: 57.5 },
  { id: 3, lon: 7.5, lat: 55.5 },
];
const arrived = [
  { id: 1, lon: 3.5, lat: 56.5 },
  { id: 2, lon: 6.5, lat: 56.5 },
  { id: 3, lon: 5.5, lat: 55.5 },
];

function produce(file) {
  const options = { env: kelirEnvironment(), timeout: PATIENCE_MS };
  return promisify(execFile)(kelirBinary(), ["stream", "produce", file, "--id", "id", "--to", topic], options);
}

const pageTest = serving(async (folder) => {
  await produce(writeCsv(folder, "departed", departed));
  return ["-t", `ships=${topic}`];
});

pageTest("a live layer moves as its messages arrive", async (workbench, { page, folder }) => {
  await workbench.preview("ships");
  const idProperty = `c${(await workbench.texts("#rows th")).indexOf("id")}`;
  async function drawnShips() {
    const ships = (await workbench.drawnFeatures()).map(({ properties, geometry }) => {
      const [lon, lat] = geometry.coordinates.map((degrees) => Number(degrees.toFixed(1)));
      return { id: Number(properties[idProperty]), lon, lat };
    });
    return ships.sort((a, b) => a.id - b.id);
  }
  await workbench.lookAt([-2, 52, 12, 60]);
  await eventually(async () => assert.deepEqual(await drawnShips(), departed));
  assert.ok(await workbench.button("Live").isVisible());
  await page.locator("#colour-by").selectOption({ label: "id" });
  const camera = await workbench.camera();

  await produce(writeCsv(folder, "arrived", arrived));
  await eventually(async () => assert.deepEqual(await drawnShips(), arrived));
  assert.deepEqual(await workbench.camera(), camera);
  assert.equal(await workbench.text("#legend-title"), "id");
  assert.equal(await page.locator("#history button").count(), 1);
});
