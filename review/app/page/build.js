// Bundles the page into the folder given, with the licences of the libraries that are in it.
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const outdir = process.argv[2];
const { metafile } = await build({
  entryPoints: { page: "main.tsx", style: "styles/all.css" },
  outdir,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  legalComments: "none",
  metafile: true,
});
const inputs = Object.values(metafile.outputs).flatMap((output) => Object.keys(output.inputs));
const libraries = new Set(
  inputs.flatMap((path) => path.match(/^node_modules\/(?:@.+?\/)?[^/]+/) ?? []),
);
const licences = [...libraries]
  .sort()
  .map(
    (folder) => `# ${folder.replace("node_modules/", "")}\n\n${readFileSync(`${folder}/LICENSE`)}`,
  );
writeFileSync(`${outdir}/licences.txt`, licences.join("\n"));
copyFileSync("index.html", `${outdir}/index.html`);
