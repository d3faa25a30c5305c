// What is sent arrives, whatever the network or a proxy does meanwhile.

import { type Chosen, choose } from "../harness/files.ts";
import { hold, intercept } from "../harness/requests.ts";
import { expect, test } from "../harness/test.ts";

test.use({ instance: { scriptedFlags: ["--offers", "embeddedContext"] } });

const UPLOAD = "**/attachments?*";
const NOTE: Chosen = { name: "note.txt", mimeType: "text/plain", buffer: Buffer.from("a note") };

test("a prompt sent during an upload outlasts typing, a switch and a reload @ipad", async ({
  tab,
  atlas,
  provoked,
}) => {
  provoked.push(/ERR_FAILED/);
  await tab.call("rename", { title: "First" });
  await tab.page.route(UPLOAD, (route) => route.abort());
  await choose(tab, NOTE);
  await tab.send("with a file");
  await tab.send("after it");
  await tab.message.fill("still typing");
  await expect(tab.panel("Sending")).toContainText(/Trying again.*with a file.*note.txt.*after it/);
  await expect(tab.page.getByRole("list", { name: "Attachments" })).toBeHidden();
  await tab.accessible();

  await tab.startAnother();
  await tab.send("elsewhere");
  await expect(tab.said("echo: elsewhere")).toBeVisible();
  await tab.reload();
  await tab.page.unroute(UPLOAD);
  await expect.poll(() => atlas.prompts()).toEqual(["elsewhere", "with a file", "after it"]);
  expect(JSON.stringify(atlas.received())).toContain('"text":"a note"');
  await tab.open("First");
  await expect(tab.message).toHaveValue("still typing");
  await expect(tab.page.getByRole("list", { name: "Attachments" })).toBeHidden();
});

test("an upload that gets no answer is made again", async ({ tab }) => {
  await tab.page.clock.install();
  const nextUpload = await intercept(tab, UPLOAD, { times: 1 });
  await choose(tab, NOTE);
  await (await nextUpload()).fetch();
  await tab.send("with a file");
  await tab.page.clock.fastForward("00:20");
  await expect(tab.said("echo: with a file")).toBeVisible();
  await expect(tab.log).toContainText("note.txt");
});

test("a refused upload returns its prompt to the box", async ({ tab, atlas, provoked }) => {
  provoked.push(/status of 413/);
  const nextUpload = await intercept(tab, UPLOAD);
  await choose(tab, NOTE);
  await tab.send("with a file");
  await (await nextUpload()).fulfill({ status: 413, body: "<h1>Too Large</h1>" });
  await expect(tab.alert).toContainText("as too large (413)");
  await expect(tab.message).toHaveValue("with a file");
  expect(atlas.prompts()).toEqual([]);
});

test("a permission that is answered while the server is down gets that answer", async ({
  tab,
  atlas,
  provoked,
}) => {
  provoked.push(/ERR_CONNECTION_|ERR_EMPTY_RESPONSE|WebSocket connection to/);
  await tab.send("ask make");
  await expect(tab.button("Always allow")).toBeVisible();
  await atlas.end("SIGKILL");
  await tab.button("Always allow").click();
  await expect(tab.panel("Sending")).toContainText(/trying again.*Always allow/);
  await tab.button("Reject").click();
  await expect(tab.panel("Sending").getByRole("listitem")).toHaveCount(1);
  await atlas.start();
  await expect(tab.said("chosen: always")).toBeVisible();
  await expect(tab.panel("Sending")).toBeHidden();
  await expect(tab.alert).toBeHidden();
});

test("Stop takes back an answer that has not left", async ({ tab, provoked }) => {
  provoked.push(/ERR_FAILED/);
  await tab.page.route("**/api/answer", (route) => route.abort());
  await tab.send("ask make");
  await tab.page.getByRole("textbox", { name: "Reason for rejecting" }).fill("Not now");
  await tab.button("Send the reason").click();
  await expect(tab.panel("Sending")).toContainText("Not now");
  expect(await tab.stop()).toBe("aborted");
  await expect(tab.panel("Sending")).toBeHidden();
  await expect(tab.message).toHaveValue("Not now");
});

test("a prompt that a proxy finds too large returns to its box, and holds up no other", async ({
  launch,
  logIn,
  gateway,
  provoked,
}) => {
  provoked.push(/status of 413/);
  const atlas = await launch({ flags: { "--public-url": gateway.url } });
  gateway.targets = [atlas.url];
  gateway.refusal = ({ headers }) => (Number(headers["content-length"]) > 2000 ? 413 : undefined);
  const tab = await logIn(atlas);
  await tab.start();
  await tab.call("rename", { title: "First" });
  const [long, release] = ["word ".repeat(500), await hold(tab, "**/api/prompt", { times: 1 })];
  await tab.send(long);
  await tab.send("short");
  await tab.startAnother();
  await tab.send("elsewhere");
  await expect(tab.said("echo: elsewhere")).toBeVisible();

  release();
  await expect.poll(() => atlas.prompts()).toEqual(["elsewhere", "short"]);
  await expect(tab.message).toHaveValue("");
  await tab.open("First");
  await expect(tab.alert).toHaveText("A proxy in front of Atlas refused this as too large (413).");
  await expect(tab.message).toHaveValue(long);
});

for (const status of [302, 401]) {
  test(`when a proxy's login ends with ${status}, the page goes there and loses nothing`, async ({
    launch,
    logIn,
    gateway,
    provoked,
  }) => {
    provoked.push(/status of 401|WebSocket connection to/);
    const atlas = await launch({ flags: { "--public-url": gateway.url } });
    gateway.targets = [atlas.url];
    const tab = await logIn(atlas);
    await tab.start();
    const url = tab.page.url();
    await expect(tab.page.locator("[rel=manifest]")).toHaveAttribute(
      "crossorigin",
      "use-credentials",
    );
    // One case learns of it from a call while the socket lives on, and the other from the feed.
    const release = await hold(tab, "**/api/{prompt,save_drafts,resume,controls}");
    await tab.send("sent");
    await tab.message.fill("a draft");
    gateway.refusal = () => status;
    if (status === 302) release();
    else gateway.cutFeeds();
    await expect(tab.page.getByText("The proxy's own page")).toBeVisible();

    gateway.refusal = undefined;
    await tab.page.unrouteAll({ behavior: "ignoreErrors" });
    await tab.goto(url);
    await expect(tab.said("echo: sent")).toBeVisible();
    await expect(tab.message).toHaveValue("a draft");
  });
}

test("a network that has died silently is known within seconds of a press @ipad", async ({
  device,
  link,
  provoked,
}) => {
  provoked.push(/WebSocket connection to|ERR_CONNECTION_|ERR_EMPTY_RESPONSE/);
  const tab = await device();
  await tab.goto(await link.loginLink());
  await tab.start();
  await tab.page.clock.install();
  await tab.pauseTimers();
  await tab.reload();
  link.isDead = true;
  await tab.send("hello");
  await expect(tab.connection).toHaveText("Connected");
  await tab.page.clock.runFor(5000);
  await expect(tab.connection).toHaveText("Reconnecting…");

  link.revive();
  await tab.page.clock.resume();
  await expect(tab.said("echo: hello")).toBeVisible();
  await tab.connected();
});
