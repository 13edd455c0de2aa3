// Writes the bundles that Go embeds. With --check, it only fails if one is out of date.
//
// Each subdirectory lists its bundles in bundles.json, as {"source": "bundle"}, with the source relative to that
// directory and the bundle relative to the root of the repository.

import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { build } from "esbuild";

const web = import.meta.dirname;
const isCheckOnly = process.argv.includes("--check");

/** @type {import("esbuild").Plugin} A game's script loads the viewer from the server, and does not hold a copy. */
const sharedViewer = {
  name: "shared viewer",
  setup: ({ onResolve }) =>
    onResolve({ filter: /^\.\.\/viewer\/throng\.ts$/ }, () => ({ path: "./throng.js", external: true })),
};

/** @param {string[]} inputs A bundle's source files. It must include the licences of those from packages. */
function collectLicences(inputs) {
  const packages = new Set(inputs.flatMap((input) => input.match(/^node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
  const readLicence = (/** @type {string} */ dir) => readFileSync(join(web, dir, "LICENSE"), "utf8");
  return [...packages].map((dir) => `/*! ${dir.replace("node_modules/", "")}\n${readLicence(dir)}*/\n`).join("");
}

for (const directory of readdirSync(web)) {
  const manifestPath = join(web, directory, "bundles.json");
  if (!existsSync(manifestPath)) continue;
  for (const [source, bundle] of Object.entries(JSON.parse(readFileSync(manifestPath, "utf8")))) {
    const { outputFiles, metafile } = await build({
      absWorkingDir: web,
      entryPoints: [join(web, directory, source)],
      outfile: join(web, "..", bundle),
      bundle: true,
      minify: true,
      format: "esm",
      target: "es2025",
      write: false,
      metafile: true,
      plugins: [sharedViewer],
    });
    for (const { path, text: code } of outputFiles) {
      const text = code + collectLicences(Object.keys(metafile.inputs));
      if (!isCheckOnly) {
        mkdirSync(dirname(path), { recursive: true });
        writeFileSync(path, text);
      } else if (!existsSync(path) || readFileSync(path, "utf8") !== text) {
        console.error(`${path} is out of date: run npm run build in web, and commit the result`);
        process.exitCode = 1;
      }
    }
  }
}
