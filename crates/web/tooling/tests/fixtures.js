// Seeded data, and a server with a browser for each file of tests.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { startBrowser, startServer } from "../launch.js";
import { WorkbenchPage } from "../workbench-page.js";

/** Gives whole numbers below a bound, the same ones on every run. */
export function seededIntegers(seed) {
  let state = seed;
  return (bound) => {
    state = (state * 48_271) % 2_147_483_647;
    return state % bound;
  };
}

const csvField = (value) => (/[",\n]/.test(value) ? `"${value.replaceAll('"', '""')}"` : value);

export function writeCsv(folder, name, records) {
  const path = join(folder, `${name}.csv`);
  const lines = [Object.keys(records[0]), ...records.map(Object.values)];
  writeFileSync(path, lines.map((fields) => `${fields.map(csvField).join(",")}\n`).join(""));
  return path;
}

export const tableOptions = (folder, tables) =>
  Object.entries(tables).flatMap(([name, records]) => ["-t", `${name}=${writeCsv(folder, name, records)}`]);

/**
 * Serves with the options that `prepare` gives for a temporary folder. Returns a way to declare
 * tests that each get a fresh page, and that fail on any problem in it.
 */
export function serving(prepare) {
  let folder, server, browser;
  before(async () => {
    folder = mkdtempSync(join(tmpdir(), "kelir-workbench-"));
    server = await startServer(await prepare(folder));
    browser = await startBrowser();
  });
  after(async () => {
    await browser?.close();
    await server?.stop();
    rmSync(folder, { recursive: true, force: true });
  });
  return (name, body, pageOptions) =>
    test(name, async () => {
      const workbench = await WorkbenchPage.open(browser, server.address, pageOptions);
      try {
        await body(workbench, { page: workbench.page, address: server.address, folder });
        assert.deepEqual(workbench.problems, []);
      } finally {
        await workbench.page.close();
      }
    });
}
