// Hears what a page complains of. WebKit's WebDriver reads no console, and runs no script ahead of
// a page's own, so a proxy adds one.

import type { IncomingMessage, ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { PUBLIC_HOST, ReverseProxy } from "../harness/proxy.ts";

const SCRIPT = `{
  const tell = (...words) => navigator.sendBeacon("/complaint", words.join(" "));
  console.error = console.warn = tell;
  addEventListener("error", (it) => tell(it.message ?? "Not loaded: " + it.target.outerHTML), true);
  addEventListener("unhandledrejection", (it) => tell(it.reason));
  addEventListener("securitypolicyviolation", (it) => tell("Refused by", it.violatedDirective));
}`;

export class Spy extends ReverseProxy {
  readonly complaints: string[] = [];

  /** WebKit has no switch that maps a name to loopback. */
  override get url(): string {
    return super.url.replace(PUBLIC_HOST, "127.0.0.1");
  }

  protected override forward(from: IncomingMessage, to: ServerResponse): void {
    if (from.url === "/spy.js") {
      to.writeHead(200, { "content-type": "text/javascript" }).end(SCRIPT);
    } else if (from.url === "/complaint") {
      void text(from).then((complaint) => to.end(() => this.complaints.push(complaint)));
    } else {
      if (from.headers.accept?.includes("text/html")) delete from.headers["accept-encoding"];
      super.forward(from, to);
    }
  }

  protected override async *body(reply: IncomingMessage): AsyncIterable<Buffer | string> {
    if (!reply.headers["content-type"]?.startsWith("text/html")) return yield* super.body(reply);
    yield (await text(reply)).replace("<head>", '<head><script src="/spy.js"></script>');
  }
}
