// The browser's benchmarks. The `bench` binary runs them one by one, and tables their figures.

import { defineConfig } from "@playwright/test";
import tests from "../playwright.config.ts";

export default defineConfig(tests, {
  testDir: ".",
  testMatch: "*.bench.ts",
  outputDir: "../test-results/bench",
  workers: 1,
  // Filling a conversation with 2,000 turns takes minutes.
  timeout: 600_000,
  use: { viewport: { width: 1440, height: 900 } },
  projects: [{ name: "Sqlite" }, { name: "Postgres" }],
});
