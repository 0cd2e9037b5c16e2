// Opens pages in the chromium on PATH, and reads them as a user would.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const BOX_HEIGHT = 19;
const WINDOW = { width: 1280, height: 800 };

export function launch() {
    const found = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" });
    return chromium.launch({
        executablePath: found.trim(),
        args: ["--disable-gpu", "--disable-quic", "--disable-background-networking"],
    });
}

export class Reader {
    /** Errors, and requests for anything but the page itself. */
    problems = [];

    static async start(browser) {
        const reader = new Reader();
        const page = await browser.newPage({ viewport: WINDOW });

        page.on("pageerror", (error) => reader.problems.push(error.stack));
        page.on("dialog", (dialog) => reader.problems.push(dialog.message()) && dialog.dismiss());
        page.on("console", (message) => {
            if (message.type() === "error") reader.problems.push(message.text());
        });
        page.on("request", (request) => {
            if (request.url() !== reader.url) reader.problems.push(`fetched ${request.url()}`);
        });
        reader.page = page;
        return reader;
    }

    async open(path) {
        this.url = pathToFileURL(path).href;
        await this.page.mouse.move(0, 0);
        await this.page.goto(this.url);
        await this.page.waitForFunction(() => !document.body.innerText.startsWith("Loading"));
        await this.drawn();
    }

    /**
     * Waits until what has changed is drawn. Playwright finds an element and uses it in two steps,
     * so whatever may scroll or resize a table must wait here: the next frame replaces its rows.
     */
    drawn() {
        return this.page.evaluate(
            () => new Promise((done) => requestAnimationFrame(() => setTimeout(done))),
        );
    }

    async press(...keys) {
        for (const key of keys) await this.page.keyboard.press(key);
        await this.drawn();
    }

    /** Clicks what has this role and name. Playwright's own click spends frames on waiting. */
    async click(role, name) {
        await this.page.getByRole(role, { name, exact: true }).click({ force: true });
        await this.drawn();
    }

    tab(name) {
        return this.click("tab", name);
    }

    /** The one in sight with this label. */
    part(label) {
        return this.page.locator(`[aria-label="${label}"]:visible`).last();
    }

    async selectSeconds(from, to) {
        for (const [edge, seconds] of Object.entries({ Start: from, End: to })) {
            await this.part(`${edge} of the selection, in seconds`).fill(String(seconds));
            await this.press("Enter");
        }
    }

    /** What is in sight, with single blanks. */
    async text(selector) {
        await this.drawn();
        const found = this.page.locator(`${selector}:visible`);
        return (await found.allInnerTexts()).join(" ").replace(/\s+/g, " ").trim();
    }

    async shows(selector, ...parts) {
        const text = await this.text(selector);
        for (const part of parts) assert(text.includes(part), `"${part}" is not in "${text}"`);
    }

    /** The rows that a table has drawn, with a bar between cells. */
    async rows(label) {
        await this.drawn();
        return this.part(label)
            .locator(".body .row")
            .evaluateAll((rows) =>
                rows.map((row) => [...row.children].map((cell) => cell.textContent).join("|")),
            );
    }

    async hasRows(label, expected) {
        assert.deepEqual(await this.rows(label), expected);
    }

    /** Red, green, blue and alpha, so far across a canvas and so many pixels down. */
    async pixel(canvas, share, y) {
        await this.drawn();
        return canvas.evaluate(
            (element, at) => [
                ...element.getContext("2d").getImageData(at.share * element.width, at.y, 1, 1).data,
            ],
            { share, y },
        );
    }

    get flame() {
        return this.page.locator(".flame canvas");
    }

    flamePixel(share, depth) {
        return this.pixel(this.flame, share, depth * BOX_HEIGHT + 2.5);
    }

    async clickFlame(share, depth) {
        const { x, y, width } = await this.flame.boundingBox();
        await this.page.mouse.click(x + share * width, y + (depth + 0.5) * BOX_HEIGHT);
    }

    /** Calls `look` while the window has this size. */
    async inWindow(width, height, look) {
        await this.page.setViewportSize({ width, height });
        try {
            await look();
        } finally {
            await this.page.setViewportSize(WINDOW);
        }
    }

    /** Calls `look` on each tab. */
    async eachTab(look) {
        for (const name of await this.page.getByRole("tab").allInnerTexts()) {
            await this.tab(name);
            await look(name);
        }
    }

    /** No tab has a sum gone wrong, or is wider than the window. */
    isSoundOnEachTab() {
        return this.eachTab(async (name) => {
            assert.doesNotMatch(await this.text("body"), /NaN|undefined|Infinity|\bnull\b/, name);
            const tooWide = await this.page
                .locator("html, [role=tabpanel]")
                .evaluateAll((all) => all.some((one) => one.scrollWidth > one.clientWidth));
            assert(!tooWide, `${name} is too wide`);
        });
    }
}
