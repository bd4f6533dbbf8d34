// Bundles the viewer with its libraries and their licences, so that users need no Node.js.
import { glob, readFile, writeFile } from "node:fs/promises";
import { build } from "esbuild";
import manifest from "./package.json" with { type: "json" };

await build({
  entryPoints: ["main.tsx"],
  outfile: "../page/page.js",
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2024",
  banner: { js: "// Built from ../viewer. The libraries' licences are in licences.txt." },
});

const licences = [];
for (const [name, version] of Object.entries(manifest.dependencies)) {
  const [file] = await Array.fromAsync(glob(`node_modules/${name}/LICENSE*`));
  licences.push(`${name} ${version}\n\n${(await readFile(String(file), "utf8")).trim()}\n`);
}
await writeFile("../page/licences.txt", licences.join("\n\n").replaceAll("\r", ""));
