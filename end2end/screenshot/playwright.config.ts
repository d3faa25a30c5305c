// Draws the manual's pictures.

import { defineConfig } from "@playwright/test";
import tests from "../playwright.config.ts";

export default defineConfig(tests, {
  testDir: ".",
  testMatch: "screenshot.ts",
  outputDir: "../test-results/screenshot",
  use: { viewport: { width: 1440, height: 900 } },
  projects: [{ name: "pc" }],
});
