// Drives Chromium against the real binary. A test that fails once has failed.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { defineConfig } from "@playwright/test";
import { PUBLIC_HOST } from "./harness/proxy.ts";

const onPath = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "chromium"));

// Chromium would load two pages of its own for each context's address bar, which doubles the work.
// It heeds only the last such flag, so this one also has those that Playwright's would turn off.
const UNWANTED_FEATURES = `WebUIOmniboxPopup WebUIOmniboxAimPopup WebUIOmniboxFullPopup InitialWebUI
  WebUIReloadButton PreloadTopChromeWebUI AimEnabled AvoidUnnecessaryBeforeUnloadCheckSync
  AvoidCorsURLLoaderRestartOnRedirect DestroyProfileOnBrowserClose HttpsFirstBalancedModeAutoEnable
  HttpsUpgrades LensOverlay MediaRouter NetworkTimeServiceQuerying OptimizationHints PaintHolding
  PreconnectToSearch ThirdPartyStoragePartitioning`.split(/\s+/);

export default defineConfig({
  testDir: "tests",
  retries: 0,
  forbidOnly: true,
  fullyParallel: true,
  workers: 2,
  // These bound a failure. No test passes by waiting for them.
  timeout: 180_000,
  expect: { timeout: 30_000 },
  reporter: "list",
  projects: [
    { name: "pc" },
    {
      name: "ipad",
      grep: /@ipad/,
      use: { viewport: { width: 820, height: 1180 }, hasTouch: true, isMobile: true },
    },
  ],
  use: {
    actionTimeout: 30_000,
    viewport: { width: 1280, height: 800 },
    screenshot: "only-on-failure",
    launchOptions: {
      // With neither, Playwright uses the browser that it installed itself.
      executablePath: process.env.CHROMIUM ?? onPath.find(existsSync),
      args: [
        `--host-resolver-rules=MAP ${PUBLIC_HOST} 127.0.0.1`,
        "--no-proxy-server",
        `--disable-features=${UNWANTED_FEATURES}`,
      ],
    },
  },
});
