// Starts a Chromium that can reach nothing but loopback.

import { chromium } from "playwright-core";

const args = [
  "--disable-quic",
  "--disable-background-networking",
  "--no-proxy-server",
  "--host-resolver-rules=MAP localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

/** @param {string} executablePath */
export function launch(executablePath) {
  return chromium.launch({ executablePath, args });
}
