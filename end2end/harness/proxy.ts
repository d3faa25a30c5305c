// A reverse proxy on loopback that takes its instances in turn, request by request.

import { once } from "node:events";
import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import { buffer } from "node:stream/consumers";

/** The browser maps this name to loopback, and takes its pages for insecure, as on a LAN. */
export const PUBLIC_HOST = "atlas.test";

const OWN_PAGE = "/proxy-login";

export class ReverseProxy {
  /** The instances' addresses. */
  targets: string[] = [];
  /** Those that have been sent a request. */
  readonly used = new Set<string>();
  refusesSockets = false;
  /** Passes nothing on until the instance has ended its reply, which a socket never does. */
  buffers = false;
  /** The status with which the proxy itself answers a request, if it does. */
  refusal?: (request: IncomingMessage) => number | undefined;
  /** Where sockets and polls go, if not to the instances that serve the rest. */
  feedTarget?: string;
  /** The sockets and polls that are open now. */
  readonly feeds = new Set<{ destroy(): void }>();
  #turn = 0;
  readonly #connections = new Set<Duplex>();
  readonly #server = createServer((from, to) => this.forward(from, to))
    .on("upgrade", (from, socket) => this.#tunnel(from, socket))
    .on("connection", (socket) => this.#connections.add(socket));

  get url(): string {
    return `http://${PUBLIC_HOST}:${(this.#server.address() as AddressInfo).port}`;
  }

  async start(): Promise<void> {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
  }

  close(): void {
    this.#server.close();
    for (const connection of this.#connections) connection.destroy();
  }

  /** Does to each feed what a proxy does to a connection that has been silent for too long. */
  cutFeeds(): void {
    for (const feed of this.feeds) feed.destroy();
  }

  #next(from: IncomingMessage, connection: Duplex | ServerResponse): URL {
    const feed = /^\/api\/(feed|poll)/.test(from.url ?? "");
    if (feed) this.feeds.add(connection.on("close", () => this.feeds.delete(connection)));
    const target =
      (feed && this.feedTarget) || (this.targets[this.#turn++ % this.targets.length] ?? "");
    this.used.add(target);
    return new URL(target);
  }

  /** Like nginx by default, it names the instance in `Host`, and not the public address. */
  protected forward(from: IncomingMessage, to: ServerResponse): void {
    const status = from.url === OWN_PAGE ? 200 : this.refusal?.(from);
    if (status) {
      const page = "<link rel=icon href=data:,>The proxy's own page";
      from.resume();
      to.writeHead(status, { "content-type": "text/html", location: OWN_PAGE }).end(page);
      return;
    }
    const { host, hostname, port } = this.#next(from, to);
    const { method, url: path } = from;
    const headers = { ...from.headers, host, connection: "close" };
    const onward = request({ hostname, port, method, path, headers }, (reply) => {
      const { "content-length": _, ...headers } = reply.headers;
      pipeline(this.body(reply), to.writeHead(reply.statusCode ?? 502, headers), () => {});
    });
    onward.on("error", () =>
      to.headersSent ? to.destroy() : to.writeHead(502).end("Bad Gateway"),
    );
    to.on("close", () => onward.destroy());
    from.pipe(onward);
  }

  protected async *body(reply: IncomingMessage): AsyncIterable<Buffer | string> {
    yield* this.buffers ? [await buffer(reply)] : reply;
  }

  #tunnel(from: IncomingMessage, socket: Duplex): void {
    socket.on("error", () => socket.destroy());
    if (this.refusesSockets || this.refusal?.(from)) {
      socket.end("HTTP/1.1 403 Forbidden\r\ncontent-length: 0\r\n\r\n");
      return;
    }
    const { host, hostname, port } = this.#next(from, socket);
    const headers = Object.entries({ ...from.headers, host }).map((pair) => pair.join(": "));
    const onward = connect(Number(port), hostname);
    onward.write([`GET ${from.url} HTTP/1.1`, ...headers, "", ""].join("\r\n"));
    if (this.buffers) socket.cork();
    pipeline(socket, onward, socket, () => socket.destroy());
  }
}
