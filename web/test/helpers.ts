// Tests run in web/, as npm runs them.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

/** Creates a directory that is removed when this process exits. */
export function createTempDir(): string {
  const dir = mkdtempSync(join(tmpdir(), "throng-web-"));
  process.on("exit", () => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

export function runCommand(cwd: string, program: string, ...args: string[]): string {
  return execFileSync(program, args, { cwd, encoding: "utf8" });
}

export async function waitUntil(description: string, condition: () => unknown): Promise<void> {
  for (const deadline = Date.now() + 60_000; !condition(); await sleep(5)) {
    if (Date.now() > deadline) throw new Error(`timed out waiting until ${description}`);
  }
}

export interface Server {
  url: string;
  sendSignal(signal: NodeJS.Signals): void;
  stop(): Promise<void>;
}

let program: string | undefined;

function buildServer(): string {
  const dir = createTempDir();
  runCommand("..", "go", "build", "-o", dir, "./cmd/server");
  return join(dir, "server");
}

/** Starts the demo server on a free port. Later flags win. */
export async function startServer(...flags: string[]): Promise<Server> {
  program ??= buildServer();
  const child = spawn(program, ["--listen", "127.0.0.1:0", "--admin", "", "--data", createTempDir(), ...flags], {
    stdio: ["ignore", "pipe", "ignore"],
  });
  const exited = once(child, "exit");
  process.on("exit", () => child.kill());
  let output = "";
  child.stdout.on("data", (text) => {
    output += text;
  });
  const getAddress = () => output.match(/serving on (\S+)\n/)?.[1];
  await waitUntil("the server listens", getAddress);
  return {
    url: getAddress() as string,
    sendSignal: (signal) => child.kill(signal),
    async stop() {
      child.kill();
      await exited;
    },
  };
}
