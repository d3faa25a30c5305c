// An answer with all that models write beyond plain Markdown, and what a browser must make of it.

export const HEBREW = "שלום React עולם";

export const ANSWER = String.raw`From $5 to $10 in $HOME/$USER, while $a*b*c$ and \(x_1^2\) are maths.[^1]

$$
\begin{aligned} \int_0^\infty e^{-x^2}\,dx &= \frac{\sqrt{\pi}}{2} \\
\sum_{i=1}^n i &= \boxed{\binom{n+1}{2}} \end{aligned}
=
\begin{pmatrix} a & b \\ c & d \end{pmatrix}
$$

见 https://example.com/docs，然后继续。**注意：**这个

${HEBREW}

- مرحبا بك في Atlas اليوم

> [!WARNING]
> Press <kbd>Ctrl</kbd>+<kbd>C</kbd>, and read [the manual][m] or Makefile:12.

| Option | What it does | When to use it | Risk |
|---|---|---|---|
| Retry | Sends the same prompt once more<br>at once | After a failure of the network | It may fail in the same way |

<details>
<summary>More</summary>

Folded words.

</details>

~~~mermaid
flowchart LR
  A[Prompt] --> B{Allowed?}
  B -->|yes| C["Run <script>"]
  B -->|no| D[Stop]
~~~

[m]: https://example.com/manual

[^1]: The last note.`;

/** Runs in the page: how the answer and the prompt are laid out. */
export function layout() {
  const edges = (selector: string) => {
    const element = [...document.querySelectorAll(selector)].find((it) =>
      it.textContent?.includes("שלום"),
    );
    const text = [...(element?.childNodes ?? [])].find((it) => it.textContent?.includes("שלום"));
    return ["שלום", "עולם"].map((word) => {
      const at = text?.textContent?.indexOf(word) ?? 0;
      const range = document.createRange();
      if (text) range.setStart(text, at);
      if (text) range.setEnd(text, at + word.length);
      return range.getBoundingClientRect().left;
    });
  };
  const [above, below] = [...document.querySelectorAll(".answer mfrac > *")].map(
    (part) => part.getBoundingClientRect().top,
  );
  const picture = document.querySelector<HTMLImageElement>(".answer .drawing img");
  return {
    beginsAtTheRight: [".answer p", ".bubble [dir]"].map(edges).map(([a = 0, b = 0]) => a > b),
    fractionIsStacked: (above ?? 0) < (below ?? 0),
    pictureIsDrawn: (picture?.naturalWidth ?? 0) > 300,
    links: [...document.querySelectorAll(".answer a")].map((link) => link.getAttribute("href")),
  };
}

export const LAID_OUT: ReturnType<typeof layout> = {
  beginsAtTheRight: [true, true],
  fractionIsStacked: true,
  pictureIsDrawn: true,
  links: ["https://example.com/docs", "https://example.com/manual"],
};
