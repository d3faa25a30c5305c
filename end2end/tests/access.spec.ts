// Who gets in, and from where.

import { expect, test } from "../harness/test.ts";

test("a pasted link logs in once, and logging out leaves nothing behind", async ({
  atlas,
  device,
  provoked,
}) => {
  provoked.push(/status of 401/, /WebSocket connection to/);
  const tab = await device();
  const link = await atlas.run("login-link");
  const paste = async () => {
    await tab.page.getByRole("textbox", { name: "login link" }).fill(link);
    await tab.button("Log in").click();
  };
  await tab.page.goto(atlas.url);
  await expect(tab.page.getByText("atlas login-link", { exact: true })).toBeVisible();
  await paste();
  await tab.start();
  await tab.message.fill("a private draft");
  const stored = () => tab.page.evaluate(() => JSON.stringify(localStorage));
  await expect.poll(stored).toContain("private");
  const otherTab = await tab.page.context().newPage();
  await otherTab.goto(tab.page.url());

  // The reply never comes: both tabs must learn of it from the feed.
  await tab.page.route("**/api/log_out", (route) => route.fetch());
  await tab.command("Log out");
  for (const page of [tab.page, otherTab]) {
    await expect(page.getByRole("heading", { name: "Log in" })).toBeVisible();
  }
  await expect.poll(stored).not.toContain("private");
  await paste();
  await expect(tab.alert).toContainText("link");
});

test("a second user sees nothing of the first", async ({ tab, atlas, logIn, provoked }) => {
  provoked.push(/status of 404/);
  await tab.send("say a secret");
  await expect(tab.said("a secret")).toBeVisible();
  await atlas.run("user", "add", "guest");
  const guest = await logIn(atlas, { user: "guest" });
  await expect(guest.list).toHaveText("No conversations yet.");

  for (const url of [tab.page.url(), `${atlas.url}/c/nonsense`]) {
    await guest.goto(url);
    await expect(guest.page.getByText("There is no such conversation")).toBeVisible();
    expect(await guest.page.content()).not.toContain("secret");
  }
  await guest.page.getByRole("link", { name: "Start a conversation" }).click();
  await guest.start();
  await guest.send("say my own");
  await expect(guest.list.getByRole("link")).toHaveText([/my own/]);
  await expect(tab.list.getByRole("link")).toHaveText([/a secret/]);
});
