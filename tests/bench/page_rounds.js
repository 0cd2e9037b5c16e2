// Times a page for page_rounds.c: node page_rounds.js opening|selection PAGE SAMPLES
import assert from "node:assert/strict";
import { launch, Reader } from "../output/browser/browser.js";

/** Each tab, and each of its choices. */
const VIEWS = [
    ["Overview"],
    ["Hotspots"],
    ["Flame graph", "On CPU"],
    ["Flame graph", "Waits"],
    ["Flame graph", "Page faults"],
    ["Call tree", "Top down"],
    ["Call tree", "Inverted"],
    ["Memory"],
    ["Threads"],
];

/** In the page: presses a key on what has the focus, and waits for the frame after it. */
async function timeKey(key) {
    const began = performance.now();
    document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key }));
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return performance.now() - began;
}

/** The median of five presses, each of which must change the selection. */
async function timeKeys(reader, key) {
    const times = [];
    for (let press = 0; press < 5; press++) {
        const before = await reader.text("header");
        times.push(await reader.page.evaluate(timeKey, key));
        assert.notEqual(await reader.text("header"), before);
    }
    return times.sort((a, b) => a - b)[2];
}

/** The selections keep nearly every sample, which is the most work. */
async function slowestSelection(reader) {
    let slowest = 0;
    for (const [tab, choice] of VIEWS) {
        await reader.tab(tab);
        if (choice) await reader.click("radio", choice);
        await reader.part("Start of the selection").focus();
        const byTime = await timeKeys(reader, "ArrowRight");

        await reader.page.locator(".opener").click();
        await reader.click("button", "Tick those listed");
        await reader.part("Threads to count").focus();
        const byThread = await timeKeys(reader, " ");

        await reader.click("button", "Clear the selection");
        console.error(tab, choice ?? "", Math.round(byTime), Math.round(byThread));
        slowest = Math.max(slowest, byTime, byThread);
    }
    return slowest;
}

const [what, path, samples] = process.argv.slice(2);
const browser = await launch();
const reader = await Reader.start(browser);

await reader.drawn(); // the browser has started
const began = performance.now();
await reader.open(path);
const opening = performance.now() - began;

await reader.tab("Hotspots");
await reader.shows("main", `shares of ${Number(samples).toLocaleString("en-US")} samples`);
console.log("ms:", what === "opening" ? opening : await slowestSelection(reader));
assert.deepEqual(reader.problems, []);
await browser.close();
