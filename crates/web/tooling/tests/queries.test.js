import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { eventually } from "../workbench-page.js";
import { seededIntegers, serving, tableOptions } from "./fixtures.js";

const random = seededIntegers(7);
// Events keep a quarter of a degree from every whole degree, so a drawing that is a pixel off holds the same ones.
const events = Array.from({ length: 450 }, (_, id) => ({
  id,
  kind: ["fire", "flood", "storm"][random(3)],
  seen: new Date(Date.UTC(2024, 2, 1) + random(240) * 3_600_000 + 1_800_000).toISOString().replace(".000", ""),
  lon: random(20) + 0.25 + random(50) / 100,
  lat: 40 + random(10) + 0.25 + random(50) / 100,
}));
const ZONE_WIDTH = 5;
const zones = ["a", "b", "c", "d"].map((name, i) => {
  const [west, east] = [i * ZONE_WIDTH, (i + 1) * ZONE_WIDTH];
  return { name, geom: `POLYGON((${west} 40, ${east} 40, ${east} 50, ${west} 50, ${west} 40))` };
});
const SCRIPT = "<script>alert(1)</script>";
const IMAGE = "<img src=x onerror=alert(2)>";
const notes = [
  { note: SCRIPT, [IMAGE]: "=1+1", lon: 5.5, lat: 45.5 },
  { note: IMAGE, [IMAGE]: "plain", lon: 9.5, lat: 47.5 },
];
const REGION = [-1, 39, 21, 51];
const JOIN = "FROM zones JOIN events ON ST_Contains(zones.geom, events.geom)";

const pageTest = serving((folder) => tableOptions(folder, { events, zones, notes }));

const ascending = (numbers) => numbers.toSorted((a, b) => a - b);
const idsOf = (records) => records.map(({ id }) => id);
const drawnIds = async (workbench) =>
  ascending((await workbench.drawnFeatures()).map(({ properties }) => properties.c0));

pageTest("a drawn box and a time range bound a join", async (workbench, { page }) => {
  const where = "WHERE ST_Within(events.geom, $area) AND events.seen BETWEEN $from AND $to";
  await workbench.write(`SELECT events.id, zones.name, events.geom ${JOIN} ${where} ORDER BY 1`);
  assert.match(await workbench.text("#parameter-hint"), /Draw .*\$area.*\$from.*\$to/);

  await workbench.lookAt(REGION);
  await workbench.button("Box").click();
  await workbench.drag([3, 48], [14, 42]);
  await page.locator("#from").fill("2024-03-03T06:00");
  await page.locator("#to").fill("2024-03-07T18:00");
  assert.equal(await page.locator("#parameter-hint").isVisible(), false);
  await workbench.button("Run").click();
  await workbench.succeeded();

  const expected = events.filter(
    ({ lon, lat, seen }) =>
      lon > 3 && lon < 14 && lat > 42 && lat < 48 && seen > "2024-03-03T06" && seen < "2024-03-07T18",
  );
  assert.ok(expected.length > 20 && expected.length < 100);
  assert.match(await workbench.text("#summary"), new RegExp(`^${expected.length} rows in `));
  assert.deepEqual(
    (await workbench.rows()).map((row) => row.slice(0, 2)),
    expected.map(({ id, lon }) => [String(id), zones[Math.floor(lon / ZONE_WIDTH)].name]),
  );
  assert.deepEqual(await drawnIds(workbench), idsOf(expected));
});

pageTest("a drawn polygon selects the events within it", async (workbench, { page }) => {
  await workbench.lookAt(REGION);
  await workbench.button("Polygon").click();
  const camera = await workbench.camera();
  await workbench.clickAt([2, 41]);
  await workbench.clickAt([16, 41]);
  await workbench.clickAt([16, 44]);
  await workbench.clickAt([8, 44]);
  await workbench.clickAt([8, 48]);
  await page.mouse.dblclick(...(await workbench.pixelOf([2, 48])));
  await workbench.mapIsDrawn();
  assert.deepEqual(await workbench.camera(), camera);
  await workbench.run("SELECT id, geom FROM events WHERE ST_Within(geom, $area)");
  const expected = events.filter(
    ({ lon, lat }) => lon > 2 && lat > 41 && ((lon < 16 && lat < 44) || (lon < 8 && lat < 48)),
  );
  assert.deepEqual(await drawnIds(workbench), idsOf(expected));
});

pageTest("a point is placed by keyboard, and cleared", async (workbench, { page }) => {
  await workbench.lookAt([11, 44, 14, 46]);
  await workbench.button("Point").press("Enter");
  await page.keyboard.press("Enter");
  await workbench.run("SELECT name FROM zones WHERE ST_Contains(geom, $area)");
  assert.deepEqual(await workbench.rows(), [["c"]]);
  assert.match(await workbench.text("#map-note"), /no geometry/);
  await workbench.button("Clear area").click();
  assert.match(await workbench.text("#parameter-hint"), /\$area/);
});

pageTest("a preview is paged, coloured, and filtered by time", async (workbench, { page }) => {
  assert.match(await workbench.text("#tables li:has(strong:text-is('events'))"), /events\.csv[\s\S]*\d+ rows/);
  await workbench.preview("events");
  assert.equal(await workbench.drawnCount(), events.length);

  await workbench.run("SELECT id, kind, seen, geom FROM events ORDER BY id");
  await workbench.button("Next page").click();
  await eventually(async () => assert.equal(await workbench.text("#page-range"), "101–200 of 450"));
  assert.deepEqual(
    (await workbench.rows()).map(([id]) => Number(id)),
    idsOf(events.slice(100, 200)),
  );

  await page.locator("#colour-by").selectOption({ label: "kind" });
  assert.deepEqual(await workbench.texts("#legend li"), ["fire", "flood", "storm"]);
  const drawn = await workbench.drawnFeatures();
  assert.equal(new Set(drawn.map(({ colour }) => colour)).size, 3);
  assert.equal(new Set(drawn.map(({ colour, properties }) => colour + properties.c1)).size, 3);

  await page.locator("#time-slider").fill("100");
  const times = ascending(events.map(({ seen }) => Date.parse(seen)));
  const earlier = events.filter(({ seen }) => Date.parse(seen) <= (times[0] + times.at(-1)) / 2);
  assert.deepEqual(await drawnIds(workbench), idsOf(earlier));
  assert.match(await workbench.text("#time-shown"), new RegExp(` ${earlier.length} shown`));
});

pageTest("the plan and the comparison are shown", async (workbench, { page, address }) => {
  await page.locator("#platform").selectOption("datafusion");
  await workbench.run(`SELECT events.id, zones.name ${JOIN}`);
  await page.getByRole("tab", { name: "Rows" }).press("ArrowRight");
  const join = page.locator(".operator", { hasText: "SpatialJoin" });
  assert.equal(await join.getAttribute("data-platform"), "datafusion");
  assert.match(await join.innerText(), new RegExp(`${events.length} rows · est\\. [\\d.]+.*\\n.*s · est\\. .*s`));
  assert.equal(await page.locator(".operator strong", { hasText: "Scan" }).count(), 2);
  assert.equal(await page.locator(".plan-graph path").count(), (await page.locator(".operator").count()) - 1);
  await join.click();
  assert.match(await workbench.text("#operator-details"), /platform\s+datafusion/);

  await page.getByRole("tab", { name: "Compare" }).click();
  await workbench.button("Run on every platform").click();
  await workbench.succeeded();
  const { platforms } = await (await fetch(`${address}api/workspace`)).json();
  assert.deepEqual(await workbench.texts(".run-heading > strong"), ["auto", ...platforms]);
  for (const run of await workbench.texts(".run")) assert.match(run, new RegExp(`${events.length} rows.*\\d m?s$`));
  const widths = await page.locator(".run-bar").evaluateAll((bars) => bars.map((bar) => parseFloat(bar.style.width)));
  assert.equal(Math.max(...widths), 100);
});

pageTest("markup in data is shown as text, and a download holds no formula", async (workbench, { page }) => {
  await workbench.preview("notes");
  assert.deepEqual((await workbench.rows()).map(([note]) => note).sort(), [IMAGE, SCRIPT]);
  assert.ok((await workbench.texts("#rows th")).includes(IMAGE));
  await page.locator("#colour-by").selectOption({ label: "note" });
  assert.deepEqual((await workbench.texts("#legend li")).sort(), [IMAGE, SCRIPT]);

  await workbench.lookAt([2, 43, 11, 48]);
  await workbench.clickAt([notes[0].lon, notes[0].lat]);
  assert.equal(await workbench.text(".maplibregl-popup dd:first-of-type"), SCRIPT);
  assert.equal(await page.locator("body script, main img[src=x], nav img").count(), 0);

  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("link", { name: "CSV" }).click(),
  ]);
  const csv = readFileSync(await download.path(), "utf8");
  assert.ok(csv.includes(SCRIPT) && csv.includes("=1+1"));
  assert.doesNotMatch(csv, /,"?=1\+1/);
});

pageTest(
  "the editor completes names, marks an error at its place, and keeps a history",
  async (workbench, { page }) => {
    await workbench.write("SELECT count(*) FROM ");
    await page.keyboard.type("zon");
    await page.getByRole("option", { name: "zones" }).click();
    await workbench.button("Run").click();
    await workbench.succeeded();
    assert.deepEqual(await workbench.rows(), [[String(zones.length)]]);
    assert.deepEqual((await workbench.texts(".sql-keyword")).slice(0, 1), ["SELECT"]);

    await workbench.write("SELECT name FROM zones WHERE ST_Within(geom, ");
    await page.keyboard.type("$ar");
    await page.getByRole("option", { name: "$area" }).click();
    assert.match(await workbench.text(".cm-content"), /geom, \$area$/);

    await workbench.start("SELECT name\nFROM zones WHERE name = 'a' stray");
    await workbench.finished();
    assert.match(await workbench.text("#error"), /^Line 2, column 29: .*stray/);
    assert.equal(await workbench.text(".cm-lintRange-error"), "stray");

    await page.locator("#history button").nth(1).click();
    assert.equal(await workbench.text(".cm-content"), "SELECT count(*) FROM zones");
  },
);

pageTest(
  "a narrow, dark window holds everything without scrolling sideways",
  async (workbench, { page }) => {
    await workbench.button("Tables and queries").click();
    await workbench.preview("zones");
    assert.equal(await workbench.drawnCount(), zones.length);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 420);
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const brightness = async () => Number((await background()).match(/\d+/)[0]);
    assert.ok((await brightness()) < 50);
    await workbench.button("Light theme").click();
    assert.ok((await brightness()) > 200);
  },
  { viewport: { width: 420, height: 800 }, colorScheme: "dark" },
);
