// Draws the README's picture.

import { defineConfig } from "@playwright/test";
import tests from "../playwright.config.ts";

export default defineConfig(tests, {
  testDir: ".",
  testMatch: "screenshot.ts",
  outputDir: "../test-results/screenshot",
  use: { viewport: { width: 1440, height: 900 }, deviceScaleFactor: 1.5 },
  projects: [{ name: "pc" }],
});
