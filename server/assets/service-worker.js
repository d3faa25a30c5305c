// Shows notifications, and opens the place that one is about. It handles no request and caches nothing.

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));

/** @typedef {{ id: string, title: string, body: string, path: string }} Message */

worker.addEventListener("install", (event) => event.waitUntil(worker.skipWaiting()));

/** @type {Promise<void>} */
let latest = Promise.resolve();

/**
 * Chromium forgets a notification that is about to be shown if the list is read meanwhile.
 * @param {() => Promise<void>} work
 */
function inTurn(work) {
  latest = latest.then(work, work);
  return latest;
}

worker.addEventListener("push", (event) => event.waitUntil(inTurn(() => show(read(event.data)))));

worker.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(visit(pathOf(event.notification)));
});

// A page names the place that a person is looking at.
worker.addEventListener("message", (event) => event.waitUntil(inTurn(() => dismiss(event.data))));

worker.addEventListener("pushsubscriptionchange", (event) => event.waitUntil(resubscribe()));

/**
 * Safari ends a subscription whose pushes show nothing, so even an unreadable one shows something.
 * @param {PushMessageData | null} data
 * @returns {Message}
 */
function read(data) {
  const plain = { id: "", title: "Atlas", body: "There is news.", path: "/" };
  try {
    return { ...plain, ...data?.json() };
  } catch {
    return plain;
  }
}

/**
 * A conversation's new notification replaces its last one. A repeat of that one makes no sound.
 * Safari ignores the tag, so the older ones are closed too.
 * @param {Message} message
 */
async function show({ id, title, body, path }) {
  const older = await shownAbout(path);
  const renotify = !older.some((earlier) => earlier.data?.id === id);
  const data = { id, path, stamp: crypto.randomUUID() };
  const options = { body, tag: path, data, renotify, icon: "/assets/icon-192.png" };
  await worker.registration.showNotification(title, options);
  // They are looked up anew: where the tag works, closing a replaced one closes its successor.
  if (older.length > 0) await dismiss(path, data.stamp);
}

/**
 * @param {string} path
 * @param {string} [spared] The stamp of one that stays.
 */
async function dismiss(path, spared) {
  for (const shown of await shownAbout(path)) {
    if (!spared || shown.data?.stamp !== spared) shown.close();
  }
}

/** @param {string} path */
async function shownAbout(path) {
  const all = await worker.registration.getNotifications().catch(() => []);
  return all.filter((shown) => pathOf(shown) === path);
}

/**
 * One that an earlier version has shown has its place only as its tag.
 * @param {Notification} notification
 * @returns {string}
 */
function pathOf(notification) {
  return notification.data?.path ?? notification.tag;
}

/**
 * Takes the window that shows the place, or else the page that was used last.
 * @param {string} path
 */
async function visit(path) {
  const windows = await worker.clients.matchAll({ type: "window", includeUncontrolled: true });
  const place = (/** @type {Client} */ client) => new URL(client.url).pathname;
  const pages = windows.filter((client) => /^\/($|c\/)/.test(place(client)));
  const page = pages.find((client) => place(client) === path) ?? pages[0];
  if (!page) return worker.clients.openWindow(path);
  if (path !== "/") page.postMessage(path);
  return page.focus();
}

/** The browser has replaced the subscription, or let it expire. */
async function resubscribe() {
  const { key } = await call("notifications", {});
  const options = { userVisibleOnly: true, applicationServerKey: key };
  const { endpoint, keys } = (await worker.registration.pushManager.subscribe(options)).toJSON();
  await call("subscribe", { endpoint, keys });
}

/**
 * @param {string} name
 * @param {object} body
 */
async function call(name, body) {
  const headers = { "content-type": "application/json" };
  const reply = await fetch(`/api/${name}`, {
    method: "POST",
    headers,
    body: JSON.stringify(body),
  });
  if (!reply.ok) throw new Error(`${name} answered ${reply.status}`);
  return reply.json();
}
