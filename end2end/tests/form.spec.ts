// An agent's questions: forms, and addresses to visit.

import { line, request } from "../harness/script.ts";
import type { Tab } from "../harness/tab.ts";
import { expect, test } from "../harness/test.ts";

const question = (tab: Tab) => tab.page.getByRole("group", { name: "Question" });

async function result(tab: Tab): Promise<unknown> {
  const said = await tab.log.getByText(/^result: /).textContent();
  return JSON.parse(String(said).replace("result: ", ""));
}

test("a refused form keeps what was typed, and an accepted one shows it @ipad", async ({
  tab,
  provoked,
}) => {
  provoked.push(/status of 400/);
  await tab.send("form");
  const form = question(tab);
  await expect(form.getByLabel("Count")).toHaveValue("3");
  await tab.reload();
  await form.getByLabel("Name").fill("A");
  for (const choice of ["Large", "Urgent", "red", "blue"]) await form.getByLabel(choice).check();
  await tab.button("Submit").click();
  await expect(form.getByRole("alert")).toContainText("Name");
  await tab.accessible();

  await form.getByLabel("Name").press("End");
  await tab.page.keyboard.type("da <b>\n");
  const content = { name: "Ada <b>", size: "l", count: 3, urgent: true, colours: ["red", "blue"] };
  expect(await result(tab)).toEqual({ action: "accept", content });
  await line(tab, "What shall I make?").locator("summary").click();
  await expect(tab.log.locator("dd")).toHaveText(["Ada <b>", "Large", "3", "Yes", "red, blue"]);
});

test("a form that is taller than the view opens at its first question @ipad", async ({ tab }) => {
  const fields = Array.from({ length: 20 }, (_, index) => [`field${index}`, { type: "string" }]);
  const schema = { type: "object", properties: Object.fromEntries(fields) };
  await tab.send(`form ${JSON.stringify(schema)}`, "words 400");
  await expect(question(tab).getByRole("textbox").first()).toBeInViewport();
  await expect(tab.button("Submit")).not.toBeInViewport();
  await tab.button("Submit").click();
  await expect(tab.log.getByText(/w400/)).toBeInViewport();
  await tab.idle();
  await expect(tab.log.locator("> :last-child")).toBeInViewport();
});

test("every kind of field gives a value of its type", async ({ atlas, logIn }) => {
  const tab = await logIn(atlas, { timezoneId: "Asia/Tokyo" });
  await tab.start();
  const properties = {
    closest: { type: "string", format: "email" },
    site: { type: "string", format: "uri", default: "https://example.com/" },
    day: { type: "string", format: "date", default: "2031-02-03" },
    moment: { type: "string", format: "date-time", default: "2031-02-03T04:05:00Z" },
    ratio: { type: "number" },
    letter: { type: "string", enum: [..."abcdefghij"] },
    story: { type: "string", default: "\nOnce\nupon" },
    unused: { type: "string" },
  };
  await tab.send(`form ${JSON.stringify({ type: "object", properties })}`);
  const form = question(tab);
  await expect(form.getByLabel("moment")).toHaveValue("2031-02-03T13:05");
  await form.getByLabel("closest").fill("a@example.com");
  await form.getByLabel("ratio").fill("0.25");
  await form.getByLabel("letter").selectOption("j");
  await tab.button("Submit").click();
  expect(await result(tab)).toEqual({
    action: "accept",
    content: {
      closest: "a@example.com",
      site: "https://example.com/",
      day: "2031-02-03",
      moment: "2031-02-03T04:05:00.000Z",
      ratio: 0.25,
      letter: "j",
      story: "\nOnce\nupon",
    },
  });
});

const ASK_FOR_NOTE = request("q", "elicitation/create", {
  mode: "form",
  message: "Well?",
  requestedSchema: { type: "object", properties: { note: { type: "string" } } },
});

test("what is being typed outlasts a visit to another conversation", async ({ tab, atlas }) => {
  await tab.create(atlas.project, "First", "form");
  await tab.create(atlas.project, "Second", "form");
  const [name, large] = [question(tab).getByLabel("Name"), question(tab).getByLabel("Large")];
  await tab.open(/First/);
  await name.fill("Ada");
  await large.check();
  await tab.open(/Second/);
  await expect(name).toHaveValue("");
  await tab.open(/First/);
  await tab.button("Submit").click();
  expect(await result(tab)).toMatchObject({ content: { name: "Ada", size: "l" } });
});

test("what is being typed keeps its focus when the transcript is sent afresh", async ({
  tab,
  provoked,
}) => {
  provoked.push(/a patch does not fit/);
  await tab.send(ASK_FOR_NOTE, "gate end");
  const feed = await tab.interceptFeed();
  const note = question(tab).getByLabel("note");
  await note.fill("half");
  const card = await question(tab).elementHandle();
  const entry = Number((await card?.getAttribute("id"))?.slice(1));
  const misfit = { s: [entry, [99, 99], 0, "", []] };
  feed.forge({ conversation: tab.conversation, patches: [misfit] });
  await expect.poll(() => card?.evaluate((old) => old.isConnected)).toBe(false);
  await tab.page.keyboard.type(" and half");
  await expect(note).toHaveValue("half and half");
});

test("what is being typed outlasts the stream around the form @ipad", async ({ tab, atlas }) => {
  await tab.send(ASK_FOR_NOTE, "gate a", "words 100 400", "run true", "gate b");
  const note = question(tab).getByLabel("note");
  await note.fill("half");
  atlas.openGate("a");
  await tab.words(100);
  await expect(line(tab, "true")).toBeVisible();
  await expect(note).toBeFocused();
  await expect(note).toHaveValue("half");
  await tab.stop();
  await expect(line(tab, "Well?")).toContainText("Cancelled");
});

for (const [button, action, words] of [
  ["Decline", "decline", "Declined"],
  ["Cancel", "cancel", "Cancelled"],
] as const) {
  test(`${button} needs no field to be filled in`, async ({ tab }) => {
    await tab.send("form");
    await tab.button(button).click();
    expect(await result(tab)).toEqual({ action });
    await expect(line(tab, "What shall I make?")).toContainText(words);
  });
}

test("an address is shown whole, and opened only by a click @ipad", async ({ tab, atlas }) => {
  const [context, url] = [tab.page.context(), `${atlas.url}/healthz?state=${"x".repeat(300)}`];
  const visits: string[] = [];
  await context.route("**/healthz*", (route) => {
    visits.push(route.request().url());
    return route.fulfill({ contentType: "text/html", body: "<link rel=icon href=data:,>" });
  });
  await tab.send(`link ${url}`);
  await expect(question(tab).locator(".address")).toHaveText(url);
  await tab.accessible();
  expect(visits).toEqual([]);
  await question(tab).getByRole("link", { name: "Open the link" }).click();
  await expect(line(tab, "Please log in")).toContainText("Completed");
  await expect.poll(() => visits).toEqual([url]);
});
