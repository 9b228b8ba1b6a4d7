// Starts the server and the browser, for the tests and for the screenshot.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

/** A debug build on a busy machine is slow. */
export const PATIENCE_MS = 120_000;

const CHROMIUM_FLAGS = [
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  // WebGL without a graphics card.
  "--use-angle=swiftshader",
  "--enable-unsafe-swiftshader",
];

export function requiredSetting(name, meaning) {
  if (!process.env[name]) throw new Error(`Set ${name} to ${meaning}.`);
  return process.env[name];
}

/** A relative path counts from where npm was called. */
export const kelirBinary = () =>
  resolve(process.env.INIT_CWD ?? ".", requiredSetting("KELIR_BINARY", "the path of the kelir binary"));

/** The user's own servers and tables must not reach a test. */
export const kelirEnvironment = () =>
  Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("KELIR_")));

export async function startServer(options) {
  const server = spawn(kelirBinary(), ["serve", "--port", "0", ...options], {
    cwd: import.meta.dirname,
    env: kelirEnvironment(),
    stdio: ["ignore", "pipe", "inherit"],
  });
  await once(server, "spawn");
  const exited = once(server, "exit");
  const stop = async () => {
    server.kill("SIGKILL");
    await exited;
  };
  const deadline = setTimeout(stop, PATIENCE_MS);
  try {
    for await (const line of createInterface({ input: server.stdout })) {
      const address = line.match(/http:\/\/\S+\/$/)?.[0];
      if (address) return { address, stop };
    }
    throw new Error("kelir serve printed no address.");
  } finally {
    clearTimeout(deadline);
  }
}

export function startBrowser() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const candidates = ["chromium", "chromium-browser"].flatMap((name) => folders.map((folder) => join(folder, name)));
  const executablePath = candidates.find((path) => existsSync(path));
  if (!executablePath) throw new Error("There is no chromium on PATH.");
  return chromium.launch({ executablePath, args: CHROMIUM_FLAGS, timeout: PATIENCE_MS });
}
