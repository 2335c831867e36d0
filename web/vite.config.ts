import { readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import react from "@vitejs/plugin-react";
import { defineConfig, type Plugin } from "vite";

const KEEP_OLD_ASSETS_MS = 10 * 60_000;

/**
 * Stands in for emptying the folder, which would break pages that a running host has served.
 * What the previous build wrote stays, however long ago that was.
 */
function pruneOldAssets(): Plugin {
  let previousBuild = 0;
  return {
    name: "prune-old-assets",
    renderStart({ dir = "" }) {
      previousBuild = statSync(join(dir, "index.html"), { throwIfNoEntry: false })?.mtimeMs ?? 0;
    },
    writeBundle({ dir = "" }) {
      const assets = join(dir, "assets");
      for (const name of readdirSync(assets)) {
        const path = join(assets, name);
        if (previousBuild - statSync(path).mtimeMs > KEEP_OLD_ASSETS_MS) rmSync(path);
      }
    },
  };
}

export default defineConfig({
  base: "./",
  logLevel: "warn",
  plugins: [react(), pruneOldAssets()],
  build: {
    outDir: process.env.COVEY_WEB_OUT ?? "../src/covey/doors/http/static",
    emptyOutDir: false,
    // The content security policy allows no fonts or scripts in `data:` URLs.
    assetsInlineLimit: 0,
    // The large chunks, such as diagrams, load on demand. `make bench` weighs the first load.
    chunkSizeWarningLimit: 2000,
    reportCompressedSize: false,
  },
});
