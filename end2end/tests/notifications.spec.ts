// The switch, the service worker, and being left in peace while looking.

import type { Worker } from "@playwright/test";
import { PushService } from "../harness/push.ts";
import type { Tab } from "../harness/tab.ts";
import { test as base, expect } from "../harness/test.ts";

const test = base.extend<{ service: PushService; worker: Worker }>({
  service: async ({}, use) => {
    const service = new PushService();
    await service.start();
    await use(service);
    service.close();
  },

  atlas: async ({ launch, service }, use) =>
    use(await launch({ config: { "notifications.allow": [service.origin], max_agents: 20 } })),

  /** The tab's service worker, once notifications have been turned on. */
  worker: async ({ tab, service }, use) => {
    const context = tab.page.context();
    await context.grantPermissions(["notifications"]);
    await service.serve(tab.page);
    await tab.reload();
    const started = context.waitForEvent("serviceworker");
    await tab.command("Notifications");
    await toggle(tab).click();
    await expect(toggle(tab)).toBeChecked();
    await tab.page.keyboard.press("Escape");
    await use(await started);
  },
});

const toggle = (tab: Tab) => tab.page.getByRole("switch", { name: "Notify this device" });

type Scope = { registration: ServiceWorkerRegistration };

/** The worker's own queue, since reading the list beside a push would upset Chromium. */
declare function inTurn<T>(work: () => Promise<T>): Promise<T>;

function shown(worker: Worker): Promise<string[]> {
  return worker.evaluate(async () => {
    const all = await inTurn(() => (self as unknown as Scope).registration.getNotifications());
    return all.map(({ title, body }) => `${title}: ${body}`).sort();
  });
}

/** Hands a push to the real service worker, as the browser does once it has decrypted one. */
async function deliver(tab: Tab, data: string): Promise<void> {
  const session = await tab.page.context().newCDPSession(tab.page);
  const registered = new Promise<string>((resolve) =>
    session.on("ServiceWorker.workerRegistrationUpdated", ({ registrations: [first] }) => {
      if (first) resolve(first.registrationId);
    }),
  );
  await session.send("ServiceWorker.enable");
  const [origin, registrationId] = [new URL(tab.page.url()).origin, await registered];
  await session.send("ServiceWorker.deliverPushMessage", { origin, registrationId, data });
}

test("a push is shown once, and a tap opens its conversation", async ({
  tab,
  atlas,
  service,
  worker,
}) => {
  const options = await tab.page.evaluate(() => localStorage.getItem("subscribed"));
  const { key } = await tab.call<{ key: string }>("notifications", { conversation: undefined });
  expect(JSON.parse(options ?? "")).toEqual({ userVisibleOnly: true, applicationServerKey: key });

  const id = await tab.create(atlas.project, "Tidy <b>up</b>", "ask Delete the build");
  await expect.poll(() => service.received.length).toBe(1);
  for (const data of [...service.received, ...service.received, "not JSON"]) {
    await deliver(tab, data);
  }
  const question = "Tidy <b>up</b>: Needs your answer: Delete the build";
  await expect.poll(() => shown(worker)).toEqual(["Atlas: There is news.", question]);

  await tab.message.fill("A draft");
  const here = tab.page.url();
  await worker.evaluate(async (tag) => {
    const [notification] = await (self as unknown as Scope).registration.getNotifications({ tag });
    // Only a person's tap may focus a window, or keep the worker alive.
    const tap = { notification, waitUntil: (work: Promise<unknown>) => work.catch(() => {}) };
    self.dispatchEvent(Object.assign(new Event("notificationclick"), tap));
  }, `/c/${id}`);
  await expect(tab.page).toHaveURL(`${atlas.url}/c/${id}`);
  await expect(tab.button("Allow once")).toBeVisible();
  await expect.poll(() => shown(worker)).toEqual(["Atlas: There is news."]);
  await tab.page.goBack();
  await expect(tab.page).toHaveURL(here);
  await expect(tab.message).toHaveValue("A draft");
  expect(await tab.page.evaluate(() => caches.keys())).toEqual([]);
});

for (const tags of ["honours", "ignores"]) {
  test(`a conversation's newest push replaces the rest where a browser ${tags} tags`, async ({
    tab,
    worker,
  }) => {
    if (tags === "ignores") {
      await worker.evaluate(() => {
        const { registration } = self as unknown as Scope;
        const show = registration.showNotification.bind(registration);
        registration.showNotification = (title, options) =>
          show(title, { ...options, tag: crypto.randomUUID() });
      });
    }
    for (const [title, body, all] of [
      ["A", "one", ["A: one"]],
      ["B", "two", ["A: one", "B: two"]],
      ["A", "three", ["A: three", "B: two"]],
    ] as const) {
      await deliver(tab, JSON.stringify({ id: body, title, body, path: `/c/${title}` }));
      await expect.poll(() => shown(worker)).toEqual(all);
    }
  });
}

test("a visible page on any device keeps a push away, and a hidden one does not", async ({
  tab,
  atlas,
  logIn,
  service,
  worker,
}) => {
  const about = (id: string) =>
    service.received.map((text) => JSON.parse(text)).filter(({ path }) => path === `/c/${id}`);
  const drain = async () => {
    const marker = await tab.create(atlas.project, "Marker", "say done");
    await expect.poll(() => about(marker).length).toBe(1);
  };
  const watched = await tab.create(atlas.project, "Watched");
  const other = await logIn(atlas);
  await other.goto(`${atlas.url}/c/${watched}`);

  // Pushes to one device go in order, so these hold the next back while the page says what it saw.
  const after = async (call: string, step: () => Promise<void>) => {
    let release = () => {};
    service.gate = new Promise<void>((resolve) => {
      release = resolve;
    });
    const before = service.received.length;
    for (const title of ["One", "Two", "Three"]) await tab.create(atlas.project, title, "say done");
    await expect.poll(() => service.received.length).toBeGreaterThan(before);
    await Promise.all([other.page.waitForResponse(`**/api/${call}`), step()]);
    release();
    await drain();
    expect(about(watched)).toEqual([]);
  };
  await after("saw_request", () => other.send("ask"));
  await after("mark_read", () => other.button("Allow once").click());

  await other.setHidden(true);
  await other.send("ask");
  await expect.poll(() => about(watched).length).toBe(1);
  await deliver(tab, JSON.stringify(about(watched)[0]));
  await expect.poll(() => shown(worker)).toHaveLength(1);
  await tab.open("Watched");
  await expect.poll(() => shown(worker)).toEqual([]);
});

test("the devices dialog sends a test, and says when the service has let go @ipad", async ({
  tab,
  service,
  provoked,
  worker: _worker,
}) => {
  provoked.push(/status of 409/);
  await tab.reload();
  await tab.command("Devices and tokens");
  await expect(toggle(tab)).toBeChecked();
  await tab.button("Send a test").click();
  await expect(tab.page.getByText("The test was sent.")).toBeVisible();
  expect(service.received.map((text) => JSON.parse(text).body)).toEqual(["Notifications work"]);
  await tab.accessible();

  service.status = 410;
  await tab.button("Send a test").click();
  await expect(tab.alert).toContainText("Turn notifications on again");
  await expect(toggle(tab)).not.toBeChecked();
  await toggle(tab).press("Space");
  await expect(toggle(tab)).toBeChecked();
  await toggle(tab).press("Space");
  await expect(toggle(tab)).not.toBeChecked();
  await expect(tab.button("Send a test")).toBeHidden();
  const state = await tab.call("notifications", { conversation: undefined });
  expect(state).toMatchObject({ endpoint: null });
});

test("a subscription that the browser replaces is handed in anew", async ({
  tab,
  service,
  worker,
}) => {
  const renewed = service.subscription("renewed");
  await worker.evaluate((json) => {
    PushManager.prototype.subscribe = async () =>
      ({ toJSON: () => json }) as unknown as PushSubscription;
    self.dispatchEvent(Object.assign(new Event("pushsubscriptionchange"), { waitUntil() {} }));
  }, renewed);
  await expect
    .poll(() => tab.call("notifications", { conversation: undefined }))
    .toMatchObject({ endpoint: renewed.endpoint });
});

test("the switch says why a blocked site and Safari on an iPad get no push @ipad", async ({
  tab,
}) => {
  await tab.page.evaluate(() =>
    Object.defineProperty(Notification, "permission", { value: "denied" }),
  );
  await tab.command("Notifications");
  await expect(tab.alert).toContainText("blocked for this site");
  await expect(toggle(tab)).toBeDisabled();

  await tab.page.addInitScript(() => {
    for (const name of ["Notification", "PushManager"]) Reflect.deleteProperty(window, name);
    Reflect.deleteProperty(ServiceWorkerRegistration.prototype, "pushManager");
    const traits = { platform: { value: "MacIntel" }, maxTouchPoints: { value: 5 } };
    Object.defineProperties(navigator, traits);
  });
  await tab.reload();
  await tab.command("Notifications");
  await expect(tab.alert).toContainText("Add to Home Screen");
  await expect(toggle(tab)).toBeDisabled();
});

test("on plain http the switch says so, and a webhook can be tested", async ({
  launch,
  gateway,
  logIn,
  provoked,
}) => {
  provoked.push(/status of 409/);
  // The hook is Atlas's own health check, which refuses a POST.
  const config = { "webhooks.phone.url": `http://127.0.0.1:${new URL(gateway.url).port}/healthz` };
  const atlas = await launch({ flags: { "--public-url": gateway.url }, config });
  gateway.targets = [atlas.url];
  const tab = await logIn(atlas);
  await tab.command("Notifications");
  await expect(tab.alert).toContainText("only over HTTPS");
  await expect(toggle(tab)).toBeDisabled();
  await expect(tab.page.getByText("Your webhooks: phone")).toBeVisible();
  await tab.button("Send a test").click();
  await expect(tab.alert).toContainText("The webhook `phone` answered 405");
});
