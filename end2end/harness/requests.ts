// Holding up a page's requests. Each function is awaited before the step that makes the request.

import { expect, type Route } from "@playwright/test";
import type { Tab } from "./tab.ts";

type Options = { times?: number };

/** Leaves these requests for the test to answer. The function that it gives waits for the next. */
export async function intercept(
  tab: Tab,
  url: string,
  options?: Options,
): Promise<() => Promise<Route>> {
  const routes: Route[] = [];
  await tab.page.route(url, (route) => void routes.push(route), options);
  return async () => {
    await expect.poll(() => routes.length).toBeGreaterThan(0);
    return routes.shift() as Route;
  };
}

/** Holds these requests until the function that it gives is called. */
export async function hold(tab: Tab, url: string, options?: Options): Promise<() => void> {
  let release = () => {};
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  await tab.page.route(url, (route) => released.then(() => route.continue()), options);
  return release;
}
