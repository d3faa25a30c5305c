// The socket between a page and its instance, under a test's control.

import type { WebSocketRoute } from "@playwright/test";

/** A feed whose updates can be held back, as by a slow network or a socket that died silently. */
export class Feed {
  held: string[] = [];
  #holding = false;
  #isSilent = false;
  #socket?: WebSocketRoute;

  carry(socket: WebSocketRoute): void {
    [this.#socket, this.#holding, this.held] = [socket, false, []];
    socket.connectToServer().onMessage((update) => {
      if (!this.#holding) return socket.send(update);
      this.held.push(String(update));
      // An empty update shows that the socket lives, or a press would soon have it replaced.
      if (!this.#isSilent) socket.send("{}");
    });
  }

  /** Gives the page an update that the server did not send. */
  forge(update: object): void {
    this.#socket?.send(JSON.stringify(update));
  }

  /** Ends the socket, and with it what was held. The page opens another. */
  async drop(): Promise<void> {
    await this.#socket?.close();
  }

  hold({ silently = false } = {}): void {
    [this.#holding, this.#isSilent] = [true, silently];
  }

  release(): void {
    this.#holding = false;
    for (const update of this.held.splice(0)) this.#socket?.send(update);
  }
}
