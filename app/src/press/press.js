// Has a press on any control act once, on what was shown. It is a script, and not a part of the
// WebAssembly, because the login page needs it too. Comments are left out when it is served.

// biome-ignore lint/correctness/noUnusedVariables: the page's WebAssembly calls it.
var atlasPress = (() => {
  // The milliseconds and pixels within which a second tap belongs to the first.
  const SOON = 400;
  const NEAR = 30;
  // The longest that a finger holds the page still, and that a plain form waits for its answer.
  const LONGEST_HOLD = 2000;
  const LONGEST_SUBMIT = 15000;

  /** The last click that was let through, if it was on a control. @type {MouseEvent | undefined} */
  let taken;
  /** The start of the press that is under way. @type {PointerEvent | undefined} */
  let down;
  /** Whether that press repeats the one that was taken. */
  let repeats = false;
  /** Where Enter went down. @type {EventTarget | null} */
  let entered = null;
  /** Resolves once the finger is lifted from a control. @type {Promise<void> | undefined} */
  let held;
  let lift = () => {};
  let holdTimer = 0;
  /** The number of answers that presses wait for. */
  let awaited = 0;

  /**
   * @template {keyof WindowEventMap} Name
   * @param {Name} name
   * @param {(event: WindowEventMap[Name]) => void} listener
   */
  const before = (name, listener) => addEventListener(name, listener, true);

  /** @param {Event} event */
  function swallow(event) {
    event.preventDefault();
    event.stopImmediatePropagation();
  }

  /** @param {Event} event @param {string} selector */
  const closest = ({ target }, selector) =>
    target instanceof Element ? target.closest(selector) : null;

  /** A field for text is no control, since a double click there selects a word. @param {Event} event */
  const isOnControl = (event) =>
    event.target instanceof HTMLDialogElement ||
    (closest(event, "button, a, summary, label, input, [role=option], .scrim") &&
      !closest(event, "textarea, select, input:not([type=checkbox], [type=radio])"));

  /**
   * The system says which click of a mouse is the second. Safari counts no taps, so there the time
   * decides, as it does for a third click.
   * @param {MouseEvent} press
   */
  function isRepeat(press) {
    if (!taken || !down || Math.hypot(press.x - taken.x, press.y - taken.y) > NEAR) return false;
    const isTimed = down.pointerType !== "mouse" || press.detail > 2;
    return isTimed ? down.timeStamp - taken.timeStamp < SOON : press.detail === 2;
  }

  function release() {
    held = undefined;
    lift();
  }

  /** @param {number} millis */
  function releaseWithin(millis) {
    clearTimeout(holdTimer);
    holdTimer = setTimeout(release, millis);
  }

  const channel = new MessageChannel();
  channel.port1.onmessage = release;
  /** Releases once the present event has done all that it does. No timer is as prompt. */
  const releaseNext = () => channel.port2.postMessage(0);

  /**
   * Shows that the press being handled waits for an answer, until the result is called.
   * @param {boolean} locks whether its button takes no other press meanwhile
   */
  function wait(locks) {
    const event = window.event;
    if (!event || !["click", "submit", "keydown"].includes(event.type)) return () => {};
    const pressed = event instanceof SubmitEvent ? event.submitter : closest(event, "button");
    const button = locks && event.type !== "keydown" ? pressed : null;
    /** @param {boolean} busy */
    const show = (busy) => {
      awaited += busy ? 1 : -1;
      document.documentElement.toggleAttribute("data-waiting", awaited > 0);
      button?.toggleAttribute("data-busy", busy);
      if (button) button.ariaDisabled = busy ? "true" : null;
    };
    show(true);
    return () => show(false);
  }

  before("pointerdown", (event) => {
    down = event;
    if (event.button !== 0 || !isOnControl(event)) return;
    held ??= new Promise((resolve) => {
      lift = resolve;
    });
    releaseWithin(LONGEST_HOLD);
  });
  // A mouse's click comes with this event, and a finger's a little later or never.
  before("pointerup", (event) =>
    event.pointerType === "mouse" ? releaseNext() : releaseWithin(SOON),
  );
  before("pointercancel", release);

  // A finger causes this event too, just before its click. It is the one that moves the focus.
  before("mousedown", (event) => {
    repeats = isRepeat(event);
    down = undefined;
    if (repeats) swallow(event);
  });

  before("click", (event) => {
    releaseNext();
    // A click by a key or by a script has no count.
    const isPointed = event.detail > 0;
    if ((isPointed && repeats) || closest(event, "[data-busy]")) swallow(event);
    else if (isPointed) taken = isOnControl(event) ? event : undefined;
    repeats = false;
  });

  // An Enter that is held down would go on to whatever its first stroke has focused.
  before("keydown", (event) => {
    taken = undefined;
    if (event.key !== "Enter") return;
    if (!event.repeat) entered = event.target;
    else if (event.target !== entered || !closest(event, "textarea")) swallow(event);
  });

  // A form that the browser sends itself. Sending it again would drop the answer to the first time.
  addEventListener("submit", (event) => {
    if (event.defaultPrevented) return;
    const done = wait(true);
    void new Promise((over) => {
      addEventListener("pagehide", over);
      setTimeout(over, LONGEST_SUBMIT);
    }).then(done);
  });

  // Without a listener, Safari shows no control as `:active`.
  addEventListener("touchstart", () => {}, { passive: true });

  return { wait, lifted: () => held };
})();
