// Nothing typed is lost in real WebKit, the engine of every browser on an iPad.

import { expect, test } from "../webkit/test.ts";

const BOX = "textarea[aria-label=Message]";

test("WebKit: a draft, a form and an upload outlast a reload, and reach another device", async ({
  window,
  atlas,
  spy,
}) => {
  const { driver } = window;
  const value = async (selector: string) => (await window.find(selector)).getAttribute("value");
  const reload = async () => {
    await driver.navigate().refresh();
    await window.connected();
  };
  await window.start(await atlas.run("login-link"));
  await window.send("form");
  await (await window.find("input[name=':name']")).sendKeys("Ada");

  spy.refusal = ({ url }) => (url?.includes("/attachments?") ? 502 : undefined);
  await driver.executeScript(
    `const clipboardData = new DataTransfer();
     clipboardData.items.add(new File(["a note"], "note.txt"));
     const picker = document.querySelector("#picker");
     picker.files = clipboardData.files;
     picker.dispatchEvent(new Event("change", { bubbles: true }));`,
  );
  await window.shows(".composer", "Trying again");
  await window.send("with a file");
  await (await window.find(BOX)).sendKeys("a draft");
  await reload();
  expect(await value(BOX)).toBe("a draft");
  spy.refusal = undefined;
  await window.shows("[aria-label=Queued]", /with a file.*note.txt/);

  // Another device has nothing but what the server keeps.
  const conversation = (await driver.getCurrentUrl()).split("/").at(-1);
  const headers = { authorization: `Bearer ${await atlas.run("token", "create")}` };
  const request = { method: "POST", headers, body: JSON.stringify({ conversation }) };
  await expect
    .poll(async () => (await fetch(`${atlas.url}/api/drafts`, request)).text())
    .toMatch(/Ada.*a draft/);
  await driver.executeScript("Storage.prototype.setItem = () => {}; localStorage.clear()");
  await reload();
  await expect.poll(() => value(BOX)).toBe("a draft");
  await expect.poll(() => value("input[name=':name']")).toBe("Ada");
});
