// Images and files: into the box, to the server, and on to the agent.

import type { Atlas } from "../harness/atlas.ts";
import { type Chosen, choose, picture } from "../harness/files.ts";
import { hold } from "../harness/requests.ts";
import type { Tab } from "../harness/tab.ts";
import { expect, test } from "../harness/test.ts";

test.use({ instance: { scriptedFlags: ["--offers", "image,embeddedContext"] } });

const chips = (tab: Tab) =>
  tab.page.getByRole("list", { name: "Attachments" }).getByRole("listitem");
const text = (name: string): Chosen => ({
  name,
  mimeType: "text/plain",
  buffer: Buffer.from(name),
});

/** The content blocks of each prompt that the agent has read. */
function blocks(atlas: Atlas): Record<string, string>[][] {
  return atlas.received().flatMap(({ params }) => (params?.prompt ? [params.prompt] : []));
}

async function transfer(
  tab: Tab,
  how: "paste" | "drop",
  name: string,
  html = "",
): Promise<boolean> {
  return tab.message.evaluate(
    (box, { how, name, html }) => {
      const data = new DataTransfer();
      data.items.add(new File([name], name));
      if (html) for (const kind of ["text/html", "text/plain"]) data.setData(kind, html);
      const init = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
      return !box.dispatchEvent(new (how === "paste" ? ClipboardEvent : DragEvent)(how, init));
    },
    { how, name, html },
  );
}

test("files come by picker, paste and drop, and stay through a reload @ipad", async ({
  tab,
  atlas,
}) => {
  const shot = await picture(tab, "shot.png", 300, 200);
  await choose(tab, shot, text("wrong.txt"));
  await expect(chips(tab)).toHaveText([/shot\.png.*KB/, /wrong\.txt.*9 B/]);
  expect(await transfer(tab, "paste", "cells.png", "copied from a spreadsheet")).toBe(false);
  expect(await transfer(tab, "paste", "<b>pasted&.txt")).toBe(true);
  await expect(chips(tab).last()).toHaveText(/<b>pasted&\.txt.*14 B/);
  expect(await transfer(tab, "drop", "dropped 日本.txt")).toBe(true);
  await expect(chips(tab).last()).toHaveText(/dropped 日本.* B/);
  const discarded = tab.page.waitForResponse((reply) => reply.request().method() === "DELETE");
  await tab.button("Remove wrong.txt").click();
  expect((await discarded).status()).toBe(204);

  await tab.reload();
  await expect(chips(tab)).toHaveText([/shot/, /pasted/, /dropped/]);
  await expect(chips(tab).locator("img")).toHaveJSProperty("naturalWidth", 300);
  await tab.accessible();
  await expect(tab.page.locator(".composer li")).toHaveCount(3);
  await tab.button("Send").click();
  await expect(tab.page.locator(".composer li")).toHaveCount(0);
  await expect.poll(() => blocks(atlas).length).toBe(1);
  expect(blocks(atlas)[0]?.filter((block) => block.type !== "resource_link")).toMatchObject([
    { type: "image", mimeType: "image/png", data: shot.buffer.toString("base64") },
    { resource: { text: "<b>pasted&.txt" } },
    { resource: { text: "dropped 日本.txt" } },
  ]);
});

test("a 12-megapixel photo reaches the agent upright and under 5 MB @ipad", async ({
  tab,
  atlas,
}) => {
  const photo = await picture(tab, "IMG_0001.jpeg", 4032, 3024);
  expect(photo.buffer.length).toBeGreaterThan(5_000_000);
  // Exif with one entry, which says that the camera was turned by a quarter.
  const exif = "ffe100224578696600004d4d002a00000008000101120003000000010006000000000000";
  const parts = [photo.buffer.subarray(0, 2), Buffer.from(exif, "hex"), photo.buffer.subarray(2)];
  await choose(tab, { ...photo, buffer: Buffer.concat(parts) });
  await expect(chips(tab).locator("img")).toHaveJSProperty("naturalHeight", 2000);
  await expect(chips(tab).locator("img")).toHaveJSProperty("naturalWidth", 1500);
  await tab.button("Send").click();
  await expect.poll(() => blocks(atlas)[0]?.[0]?.mimeType).toBe("image/jpeg");
  expect(blocks(atlas)[0]?.[0]?.data?.length).toBeLessThan(5_000_000);
});

test("too large a file and too many are refused before any upload", async ({ tab }) => {
  const uploads: string[] = [];
  tab.page.on("request", (sent) => sent.url().includes("/attachments") && uploads.push(sent.url()));
  await choose(tab, { ...text("film.mov"), buffer: Buffer.alloc((20 << 20) + 1) });
  await expect(tab.alert).toHaveText("film.mov is too large. An attachment may have 20 MiB.");
  await choose(tab, ...Array.from({ length: 11 }, (_, n) => text(`${n}.txt`)));
  await expect(tab.alert).toHaveText("A prompt may have 10 attachments.");
  await expect(chips(tab)).toHaveCount(0);
  expect(uploads).toEqual([]);

  await choose(tab, text("fits.txt"));
  await expect(chips(tab)).toHaveText([/fits\.txt.*8 B/]);
  expect(uploads).toEqual([expect.stringContaining("fits.txt")]);
});

test("a prompt waits for its upload, which outlasts time offline", async ({
  tab,
  atlas,
  provoked,
}) => {
  provoked.push(/ERR_INTERNET_DISCONNECTED/);
  await expect(tab.button("Mode: Default")).toBeVisible();
  await tab.page.context().setOffline(true);
  await choose(tab, text("slow.txt"));
  await expect(chips(tab)).toHaveText(/Trying again/);
  await tab.send("with a file");
  await expect(tab.panel("Sending")).toContainText("slow.txt");
  await tab.page.context().setOffline(false);
  await expect(tab.said("echo: with a file")).toBeVisible();
  expect(blocks(atlas)).toMatchObject([[{}, {}, { resource: { text: "slow.txt" } }]]);
});

test("an upload ends in the conversation where it began, unless it is removed", async ({ tab }) => {
  await tab.send("the first");
  await expect(tab.said("echo: the first")).toBeVisible();
  const release = await hold(tab, "**/attachments?*", { times: 1 });
  await choose(tab, text("mine.txt"), text("unwanted.txt"));
  await expect(chips(tab)).toHaveText([/Uploading/, /Uploading/]);
  await tab.button("Remove unwanted.txt").click();
  await tab.message.fill("not yet");
  await tab.startAnother();
  const stored = tab.page.waitForResponse("**/attachments?*");
  release();
  await stored;
  expect(await tab.turns()).toEqual([]);
  await expect(chips(tab)).toHaveCount(0);
  await tab.open(/the first/);
  await expect(chips(tab)).toHaveText([/mine\.txt.*8 B/]);
  await expect(tab.message).toHaveValue("not yet");
});

test("attachments survive the outbox, an edit, a withdrawal and a retry", async ({
  tab,
  atlas,
  provoked,
}) => {
  provoked.push(/ERR_FAILED/);
  await tab.send("say busy", "gate end");
  await expect(tab.said("busy")).toBeVisible();
  await choose(tab, text("kept.txt"), text("cut.txt"));
  await tab.page.route("**/api/prompt", (route) => route.abort());
  await tab.send("fail -32603 Overloaded");
  await expect(tab.panel("Sending")).toContainText("kept.txt, cut.txt");
  await tab.reload();
  await tab.page.unrouteAll();
  await expect(tab.panel("Queued")).toContainText("kept.txt, cut.txt");

  await tab.button("Edit").click();
  await tab.button("Remove cut.txt").click();
  await tab.accessible();
  await tab.button("Save").click();
  await expect(tab.panel("Queued")).not.toContainText("cut.txt");
  await tab.button("Withdraw").click();
  await tab.button("Restore").click();
  await expect(chips(tab)).toHaveText([/kept\.txt/]);
  await tab.button("Send").click();
  atlas.openGate("end");
  await tab.button("Retry").click();
  const sent = [{ text: "fail -32603 Overloaded" }, {}, { resource: { text: "kept.txt" } }];
  await expect.poll(() => blocks(atlas).slice(1)).toMatchObject([sent, sent]);
});
