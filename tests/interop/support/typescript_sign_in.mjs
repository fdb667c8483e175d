// What an application supplies so that an official TypeScript client can sign in: storage, and a place on loopback
// for the browser to come back to. It asks for the browser with a line `{open: URL}`.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";

/** @param {{name: string, document?: string}} application */
export async function signingIn({ name, document }) {
  const listener = createServer((request, response) => {
    const url = new URL(request.url, "http://127.0.0.1");
    response.end("You can close this tab.");
    if (url.pathname === "/callback") listener.emit("callback", url.searchParams);
  });
  await once(listener.listen(0, "127.0.0.1").unref(), "listening");
  const redirectUrl = `http://127.0.0.1:${listener.address().port}/callback`;

  let kept = {};
  /** @type {Promise<URLSearchParams[]> | undefined} */
  let awaited;
  const provider = {
    redirectUrl,
    clientMetadataUrl: document ?? undefined,
    clientMetadata: {
      client_name: name,
      redirect_uris: [redirectUrl],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: "none",
    },
    state: () => (kept.state = randomUUID()),
    clientInformation: () => kept.client,
    saveClientInformation: (client) => void (kept.client = client),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => void (kept.tokens = tokens),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: (discovery) => void (kept.discovery = discovery),
    invalidateCredentials: (scope) => void (scope === "all" ? (kept = {}) : delete kept[scope]),
    redirectToAuthorization(url) {
      awaited = once(listener, "callback");
      console.log(JSON.stringify({ open: url }));
    },
  };

  /**
   * The client fails an action that needs the browser. The application then finishes the sign-in, and tries again.
   * @param {() => Promise<any>} action
   * @param {(callback: URLSearchParams) => Promise<void>} finish
   */
  async function attempt(action, finish) {
    try {
      return await action();
    } catch (error) {
      if (!awaited) throw error;
      const [callback] = await awaited;
      awaited = undefined;
      if (callback.get("state") !== kept.state) throw new Error("the state came back changed");
      if (callback.has("error")) throw new Error(`the sign-in ended with ${callback.get("error")}`);
      await finish(callback);
      return action();
    }
  }

  return { provider, attempt };
}
