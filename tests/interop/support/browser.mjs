// Lets browser.py drive Chromium: one `[operation, params]` a line comes in, and one `{result}` or `{thrown}` goes out.
// Each profile, which `params` names, has its own cookies and one tab.
// Usage: browser.mjs CHROMIUM

import { createInterface } from "node:readline";
import { launch } from "./chromium.mjs";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {{page: Page, visited: string[], faults: string[]}} Tab */

const SIZES = { phone: { width: 375, height: 667 }, desktop: { width: 1280, height: 800 } };

const browser = await launch(process.argv[2]);
/** @type {Map<string, Tab>} */
const tabs = new Map();

/** @param {string} profile */
async function tabOf(profile) {
  if (!tabs.has(profile)) {
    // The certificate of a test's nginx is its own.
    const page = await browser.newPage({ ignoreHTTPSErrors: true, viewport: SIZES.desktop });
    const tab = { page, visited: [], faults: [] };
    page.setDefaultTimeout(60_000);
    page.on("request", (request) => request.isNavigationRequest() && tab.visited.push(request.url()));
    page.on("dialog", (dialog) => tab.faults.push(`a dialog: ${dialog.message()}`) && dialog.dismiss());
    page.on("pageerror", (error) => tab.faults.push(String(error)));
    page.on("console", (line) => line.text().includes("Content Security Policy") && tab.faults.push(line.text()));
    tabs.set(profile, tab);
  }
  return tabs.get(profile);
}

/** @type {Record<string, (tab: Tab, params: any) => Promise<any>>} */
const operations = {
  open: ({ page }, { url }) => page.goto(url),
  fill: ({ page }, { label, text }) => page.getByLabel(label).fill(text),

  async press({ page }, { name, beside, stays }) {
    const place = beside ? page.getByRole("listitem").filter({ hasText: beside }) : page;
    await Promise.all([stays || page.waitForEvent("load"), place.getByRole("button", { name }).click()]);
  },

  async playwright({ page }, { selector, device, method, args }) {
    const object = selector ? page.locator(selector) : device ? page[device] : page;
    // A function crosses as its source, which Playwright would take for an expression and never call.
    const given = method.startsWith("evaluate") ? [new Function(`return ${args[0]}`)(), ...args.slice(1)] : args;
    return { value: await object[method](...given) };
  },

  async disturb({ page }, { method, fault }) {
    await page.unrouteAll({ behavior: "ignoreErrors" });
    if (!fault) return;
    await page.route("**/api/**", async (route) => {
      if (route.request().method() !== method) return route.fallback();
      if (fault === "reply") await route.fetch();
      await route.abort();
    });
  },

  async photograph({ page, faults }, { prefix, fullPage }) {
    for (const [device, size] of Object.entries(SIZES)) {
      await page.setViewportSize(size);
      for (const colorScheme of ["dark", "light"]) {
        await page.emulateMedia({ colorScheme });
        await page.screenshot({ path: `${prefix}-${device}-${colorScheme}.png`, fullPage });
      }
      const widest = await page.locator("html").evaluate((root) => root.scrollWidth);
      if (widest > size.width) faults.push(`it scrolls sideways on a ${device}`);
    }
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const [operation, params] = JSON.parse(line);
  const tab = await tabOf(params.profile);
  try {
    const { value } = (await operations[operation](tab, params)) ?? {};
    const text = await tab.page.locator("body").innerText();
    const result = { value, url: tab.page.url(), text, visited: tab.visited.splice(0), faults: tab.faults.splice(0) };
    console.log(JSON.stringify({ result }));
  } catch (error) {
    console.log(JSON.stringify({ thrown: [tab.page.url(), error, ...tab.faults].join("\n") }));
  }
}
await browser.close();
