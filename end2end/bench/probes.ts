// Functions that run in the page and note when something happens there.

declare global {
  interface Window {
    /** Milliseconds from the navigation's start, for each sight. */
    sighted: Promise<number[]>;
    /** Both times are milliseconds since the Unix epoch. */
    words: { written: number; shown: number }[];
  }
}

/** The last element that matches the selector, holding the text. */
export interface Sight {
  selector: string;
  text: string;
}

/** Notes the first animation frame in which each sight is inside the viewport. */
export function watchFor(sights: Sight[]): void {
  const isVisible = ({ selector, text }: Sight) => {
    const element = [...document.querySelectorAll(selector)].at(-1);
    if (!element?.textContent.includes(text)) return false;
    const { height, top, bottom } = element.getBoundingClientRect();
    return height > 0 && bottom > 0 && top < innerHeight;
  };
  const time = async (sight: Sight) => {
    do await new Promise(requestAnimationFrame);
    while (!isVisible(sight));
    return performance.now();
  };
  window.sighted = Promise.all(sights.map(time));
}

/** Notes when each stamped word of the scripted agent reaches the DOM. */
export function watchWords(): void {
  window.words = [];
  new MutationObserver((changes) => {
    const shown = performance.timeOrigin + performance.now();
    for (const { target, addedNodes } of changes) {
      const nodes = target instanceof Text ? [target] : [...addedNodes];
      const text = nodes.map((node) => node.textContent).join(" ");
      for (const [, number, micros] of text.matchAll(/w(\d+)t(\d{16})/g)) {
        window.words[Number(number) - 1] ??= { written: Number(micros) / 1000, shown };
      }
    }
  }).observe(document, { subtree: true, childList: true, characterData: true });
}

/** Gives the Unix time at which the last answer ends with the text. It reads only that end. */
export async function answerEnds(text: string): Promise<number> {
  for (;;) {
    const answer = [...document.querySelectorAll(".entry.answer")].at(-1);
    if (answer) {
      // The copy button stands last, and has no text.
      const texts = document.createTreeWalker(answer, NodeFilter.SHOW_TEXT);
      let end = texts.lastChild();
      while (end && !end.textContent?.trim()) end = texts.previousNode();
      if (end?.parentElement?.textContent.trimEnd().endsWith(text)) return Date.now();
    }
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
}
