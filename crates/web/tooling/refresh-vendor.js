// Writes page/vendor from the packages that the lock file pins.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { countryOutlines } from "./base-map.js";

const tooling = import.meta.dirname;
const vendor = join(tooling, "../page/vendor");

const read = (name, file) => readFileSync(join(tooling, "node_modules", name, file), "utf8");
const write = (file, text) => writeFileSync(join(vendor, file), text);

function licence(name, file = "LICENSE") {
  const { version } = JSON.parse(read(name, "package.json"));
  return `${name} ${version}\n\n${read(name, file).trim()}\n`;
}

rmSync(vendor, { recursive: true, force: true });
mkdirSync(vendor);

for (const file of ["maplibre-gl.js", "maplibre-gl.css"]) {
  write(file, read("maplibre-gl", `dist/${file}`).replace(/^\/\/# sourceMappingURL=.*$/m, ""));
}
write("maplibre-gl.LICENSE.txt", licence("maplibre-gl", "LICENSE.txt"));

const { metafile } = await build({
  absWorkingDir: tooling,
  entryPoints: ["sources/vendor/codemirror.ts"],
  outdir: vendor,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  metafile: true,
});
const packageOf = (path) => path.match(/node_modules\/((?:@[^/]+\/)?[^/]+)/)?.[1] ?? [];
const bundled = [...new Set(Object.keys(metafile.inputs).flatMap(packageOf))].sort();
write("codemirror.LICENSE.txt", bundled.map((name) => licence(name)).join(`\n${"-".repeat(72)}\n\n`));

write("countries.geojson", JSON.stringify(countryOutlines(JSON.parse(read("world-atlas", "countries-50m.json")))));
write(
  "countries.LICENSE.txt",
  `Made with Natural Earth, which is in the public domain, and simplified from:\n\n${licence("world-atlas")}`,
);
