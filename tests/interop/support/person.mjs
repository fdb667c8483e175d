// A person at the approvals page, in Chromium. It prints what they saw, as JSON.
// Usage: person.mjs CHROMIUM URL TOKEN WIDTH HEIGHT SCREENSHOT_PREFIX

import { launch } from "./chromium.mjs";

const [executablePath, url, token, width, height, prefix] = process.argv.slice(2);

const browser = await launch(executablePath);
const page = await browser.newPage({ viewport: { width: Number(width), height: Number(height) } });
/** @type {string[]} */
const faults = [];
page.on("pageerror", (error) => faults.push(String(error)));
page.on("dialog", (dialog) => faults.push(`a dialog: ${dialog.message()}`) && dialog.dismiss());

/** @param {string} name */
async function look(name) {
  await page.screenshot({ path: `${prefix}-${name}.png`, fullPage: true });
  const widest = await page.locator("html").evaluate((root) => root.scrollWidth);
  if (widest > Number(width)) faults.push(`${name} scrolls sideways`);
  if (await page.locator("main img, main script").count()) faults.push(`${name} shows markup as markup`);
}

/** @param {string} typed */
async function signIn(typed) {
  await page.getByLabel("Approvals token").fill(typed);
  await page.getByRole("button", { name: "Sign in" }).click();
}

await page.goto(url);
await signIn("a-wrong-token");
const refusal = await page.locator("#sign-in-error:not(:empty)").textContent();
await signIn(token);
await page.getByText("Nothing is waiting").waitFor();
console.log("ready");

// The page is never reloaded, so these arrive by themselves.
const cards = page.locator("#cards article");
await cards.nth(2).waitFor();
await look("waiting");
const shown = await cards.locator("pre").allTextContents();
await cards.nth(0).getByRole("button", { name: "Allow", exact: true }).click();
await cards.nth(1).getByLabel("Reason").fill("Too broad");
await cards.nth(1).getByRole("button", { name: "Deny" }).click();
await cards.nth(2).getByLabel("Answer").fill("The blue one");
await cards.nth(2).getByRole("button", { name: "Send" }).click();
await page.getByText("Answered").waitFor();

await page.getByRole("link", { name: "Journal" }).click();
await page.locator("#records details", { hasText: "open_ticket" }).last().click();
await look("journal");
const records = await page.locator("#records details").count();

await browser.close();
console.log(JSON.stringify({ refusal, shown, records, faults }));
