// Pairing a device, the list of logins, and installing Atlas to the Home Screen.

import { devices } from "@playwright/test";
import type { Tab } from "../harness/tab.ts";
import { expect, test } from "../harness/test.ts";

const dialog = (tab: Tab, name: string) => tab.page.getByRole("dialog", { name });

async function type(tab: Tab, code: string): Promise<void> {
  await tab.page.getByRole("textbox", { name: "Pairing code" }).fill(code);
  await tab.page.keyboard.press("Enter");
}

test("a typed code pairs a device, and revoking it sends it to the login page @ipad", async ({
  tab,
  atlas,
  device,
  provoked,
}) => {
  provoked.push(/status of 401/, /WebSocket connection to/);
  await tab.command("Devices and tokens");
  const logins = dialog(tab, "Devices and tokens");
  await expect(logins.getByRole("listitem")).toHaveText([/Used recently.*This device/]);
  await tab.button("Pair a device").click();
  const pairing = dialog(tab, "Pair a device");
  await expect(pairing).toContainText(/--listen 0\.0\.0\.0:\d+ --public-url/);
  await expect(pairing.getByRole("img")).toBeHidden();
  await tab.accessible();

  // An iPad's Safari calls itself a Mac's, and has five touch points.
  const { userAgent } = devices["Desktop Safari"];
  const ipad = await device({ userAgent });
  await ipad.page.addInitScript(() =>
    Object.defineProperty(navigator, "maxTouchPoints", { value: 5 }),
  );
  await ipad.page.goto(atlas.url);
  await type(ipad, "AAAAA-AAAAA");
  await expect(ipad.alert).toContainText("This code is wrong");
  await expect(ipad.page.getByRole("textbox")).toHaveValue("AAAAA-AAAAA");
  await ipad.accessible();
  await type(ipad, (await pairing.getByText(/^\w{5}-\w{5}$/).innerText()).toLowerCase());
  await ipad.loaded();
  await expect(pairing.getByRole("status")).toContainText("Safari on iPad is now logged in");
  await tab.button("Done").click();

  await ipad.start();
  await ipad.message.fill("A private draft");
  const stored = () => ipad.page.evaluate(() => Object.values(localStorage).join());
  await ipad.page.goto(`${atlas.url}/login`);
  expect(await stored()).toContain("A private draft");
  await ipad.goto(atlas.url);

  await tab.button("Revoke Safari on iPad").click();
  await tab.button("Revoke").click();
  await expect(ipad.page.getByRole("heading", { name: "Log in" })).toBeVisible();
  await expect.poll(stored).toBe("");
  await expect(logins.getByRole("listitem")).toHaveText([/This device/]);
  await tab.accessible();
});

test("on plain http, the QR code's link outlasts a preview and a flood of guesses", async ({
  launch,
  logIn,
  device,
  gateway,
  request,
}) => {
  const atlas = await launch({ flags: { "--public-url": gateway.url } });
  gateway.targets = [atlas.url];
  const tab = await logIn(atlas);
  await tab.command("Pair a device");
  const pairing = dialog(tab, "Pair a device");
  await expect(pairing.getByRole("img", { name: "QR code" })).toBeVisible();
  await expect(pairing).toContainText(`open ${gateway.url} there`);
  await tab.accessible();
  for (let guess = 0; guess < 100; guess++) {
    await request.post(`${atlas.url}/login`, { form: { link: "AAAAA-AAAAA" } });
  }
  await expect(pairing.getByRole("alert")).toContainText("Too many wrong codes");
  await tab.button("Copy link").click();
  await expect(tab.button("Copied")).toBeVisible();

  const [preview, phone] = [await device(), await device()];
  await preview.page.setContent("<input autofocus>");
  await preview.page.getByRole("textbox").press("ControlOrMeta+V");
  const link = await preview.page.getByRole("textbox").inputValue();
  await preview.page.goto(link);
  await preview.accessible();
  await phone.page.goto(link);
  await phone.button("Log in on this device").click();
  await phone.loaded();
  await expect(pairing).toContainText("is now logged in");
});

test("a pairing that is over says so, and offers a new code @ipad", async ({ tab }) => {
  await tab.command("Pair a device");
  const code = dialog(tab, "Pair a device").getByText(/^\w{5}-\w{5}$/);
  const first = await code.innerText();
  await tab.page.evaluate(() => fetch("/api/pair", { method: "POST" }));
  await expect(tab.alert).toContainText("This code has expired");
  await tab.button("New code").click();
  await expect(code).not.toHaveText(first);
});

test("a token is named, shown once and revoked, by keyboard alone", async ({
  tab,
  atlas,
  request,
  provoked,
}) => {
  provoked.push(/status of 400/);
  const { keyboard } = tab.page;
  await tab.command("Devices and tokens");
  await tab.button("New token").press("Enter");
  await keyboard.type(" \n");
  await expect(tab.alert).toContainText("1 to 64 characters");
  await keyboard.type("<i>nightly</i>\n");
  const token = await dialog(tab, "Your new token").getByText("atlas_").innerText();
  await expect(tab.button("Copy")).toBeFocused();
  await tab.accessible();
  await keyboard.press("Escape");
  await expect(tab.button("New token")).toBeFocused();
  const tokens = tab.page.getByRole("region", { name: "Tokens" });
  await expect(tokens).toContainText("<i>nightly</i>Never used");
  expect(await tab.page.content()).not.toContain(token);

  const headers = { authorization: `Bearer ${token}` };
  const use = async () => (await request.post(`${atlas.url}/api/hosts`, { headers })).status();
  expect(await use()).toBe(200);
  for (const key of ["Tab", "Enter", "Tab", "Enter"]) await keyboard.press(key);
  await expect(tokens).toContainText("None yet");
  expect(await use()).toBe(401);
});

test("the manifest and its icons load without a login, under the page's policy", async ({
  atlas,
  device,
}) => {
  const { page } = await device();
  await page.goto(`${atlas.url}/login`);
  const browser = await page.context().newCDPSession(page);
  const { errors, data } = await browser.send("Page.getAppManifest");
  expect(errors).toEqual([]);
  const manifest: { icons: { src: string; sizes: string }[] } = JSON.parse(data ?? "");
  expect(manifest).toMatchObject({ name: "Atlas", display: "standalone", start_url: "/" });
  expect(manifest.icons).toContainEqual(expect.objectContaining({ purpose: "maskable" }));

  const apple = await page.locator("link[rel=apple-touch-icon]").getAttribute("href");
  for (const { src, sizes } of [...manifest.icons, { src: apple ?? "", sizes: "180x180" }]) {
    const size = await page.evaluate(async (src) => {
      const image = Object.assign(new Image(), { src });
      await image.decode();
      return `${image.naturalWidth}x${image.naturalHeight}`;
    }, src);
    expect(size).toBe(sizes);
  }
});

test("two devices of one kind are told apart, and one is renamed", async ({
  tab,
  atlas,
  logIn,
}) => {
  await logIn(atlas);
  await tab.command("Devices and tokens");
  const names = dialog(tab, "Devices and tokens").getByRole("listitem").locator("strong");
  await expect(names).toHaveText([/ on [\w ]+$/, / \(2\)$/]);
  await tab.page.getByRole("button", { name: /^Rename .* \(2\)$/ }).click();
  await tab.page.getByRole("textbox", { name: "Name" }).fill("Kitchen");
  await tab.button("Rename").click();
  await expect(names.last()).toHaveText("Kitchen");
});
