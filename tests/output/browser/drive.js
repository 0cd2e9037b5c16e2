// Runs checks for page_test.c, all in one browser. It reads lines of "CHECK PAGE", and answers each
// with "ok" or "failed"; the reason for a failure goes to standard error.
import assert from "node:assert/strict";
import { createInterface } from "node:readline";
import { launch, Reader } from "./browser.js";
import * as difference from "./difference.js";
import * as extremes from "./extremes.js";
import * as selection from "./selection.js";
import * as views from "./views.js";

const checks = { ...views, ...selection, ...extremes, ...difference };
const browser = await launch();
const reader = await Reader.start(browser);

for await (const line of createInterface({ input: process.stdin })) {
    const [check, page] = line.split(" ");
    try {
        await reader.open(page);
        await checks[check](reader);
        assert.deepEqual(reader.problems, []);
        console.log("ok");
    } catch (error) {
        console.error(error, reader.problems);
        console.log("failed");
    }
    reader.problems = [];
}
await browser.close();
