// Profiles with nothing in them, with a great deal, and with names that look like markup.
import assert from "node:assert/strict";

const ODD_NAME = "</script><!--<img src=x onerror=alert(1)>\\xff";

export async function nothing(reader) {
    await reader.shows("main", "No samples.");
    await reader.isSoundOnEachTab();
}

export async function missingParts(reader) {
    await reader.shows(".timeline", "Sampled CPU mean 0.50 cores", "n/a: no resident");
    await reader.shows("main", "n/a: no states", "No callers: no stacks", "no kernel");
    await reader.tab("Flame graph");
    await reader.click("radio", "Waits");
    assert.equal(await reader.page.getAttribute(".flame", "data-empty"), "n/a: no wait_stacks");
    await reader.tab("Memory");
    await reader.shows("main", "n/a: no resident", "n/a: no faults", "n/a: no accesses");
    await reader.tab("Threads");
    await reader.hasRows("Threads", ["prog|100|500|n/a|n/a|n/a|"]);
    await reader.shows("aside", "n/a: no wait_stacks", "n/a: no thread_counters");
}

export async function regionsAndLosses(reader) {
    await reader.shows(".warning", "inside parse were kept: 1,000 samples, 25.0% of all");
    await reader.shows(".warning", "Lost: 1,000 samples, 20.0% of all");
    await reader.tab("Memory");
    await reader.shows("main", "40 recorded in the whole program");
}

export async function oddNames(reader) {
    const { page } = reader;

    assert((await page.title()).includes("</script><!--"));
    await reader.eachTab(async (name) => {
        if (name === "Flame graph") await reader.clickFlame(0.25, 1);
        await reader.shows("main", ODD_NAME);
        assert.equal(await page.locator("img, script").count(), 0);
    });
    await reader.shows("main", "__proto__");
    await reader.isSoundOnEachTab();
    await reader.tab("Hotspots");
    await reader.part("Filter functions").fill("__proto__");
    await reader.hasRows("Hotspots", ["25.0%|10.0 ms|25.0%|10.0 ms|__proto__|prog"]);
    await reader.part("Filter functions").fill("vector<");
    assert.equal((await reader.text("aside h2.name")).length, 2100);
    await reader.isSoundOnEachTab();
}

/** Whatever got into the page could run nothing and fetch nothing. */
export async function policy(reader) {
    const outcome = await reader.page.evaluate(async () => {
        const script = document.createElement("script");
        script.textContent = "window.hasRun = true";
        document.body.append(script);
        const fetched = await fetch("data:,text").catch(() => null);
        return [window.hasRun, fetched];
    });
    assert.deepEqual(outcome, [undefined, null]);
    await reader.drawn();
    assert.match(reader.problems.splice(0).join(), /Content Security Policy/);
}

export async function damaged(reader) {
    await reader.shows("body", "This page cannot be shown", "damaged");
    await reader.drawn();
    reader.problems = [];
}

export async function deepStacks(reader) {
    await reader.tab("Flame graph");
    await reader.page.locator(".flame").evaluate((graph) => (graph.scrollTop = 1e6));
    const { x, y, height } = await reader.flame.boundingBox();
    await reader.page.mouse.click(x + 50, y + height - 8);
    await reader.shows(".flame-status", "f999 100.0%");
    await reader.press("Escape");
    await reader.clickFlame(0.5, 1);
    await reader.shows(".flame-status", "f0 100.0%");

    await reader.tab("Call tree");
    await reader.part("Call tree").focus();
    await reader.press("End");
    const last = await reader.page.locator(".row.cursor:visible .code").boundingBox();
    await reader.shows(".row.cursor", "f999");
    assert(last.width > 20 && last.x < 1000, "the deepest name is in sight");
    await reader.click("radio", "Inverted");
    await reader.part("Call tree").focus();
    await reader.press("*", "End");
    await reader.shows(".row.cursor", "f0");
}

export async function manyThreads(reader) {
    await reader.tab("Threads");
    await reader.part("Threads").focus();
    await reader.press("End");
    await reader.shows("aside", "Thread 20099 of");
    assert((await reader.rows("Threads")).length < 40);
    await reader.click("button", "20,000 threads");
    await reader.part("Filter threads").fill("pool-3");
    await reader.click("button", "Tick those listed");
    await reader.shows("header", "5,000 of 20,000 samples");
}

export async function steadyRows(reader) {
    const table = reader.part("Threads");
    const firstRow = async () => (await reader.rows("Threads"))[0];

    await reader.tab("Threads");
    const top = await firstRow();
    const cursor = await table.evaluateHandle((element) => {
        element.dispatchEvent(new KeyboardEvent("keydown", { key: "End" }));
        return element.querySelector(".cursor");
    });
    assert.notEqual(await firstRow(), top);
    assert(await cursor.evaluate((row) => row.isConnected), "the row was made twice");

    await table.evaluate((element) => (element.scrollTop = 0));
    assert.equal(await firstRow(), top);
    const { length } = await reader.rows("Threads");
    await reader.inWindow(1280, 1060, async () =>
        assert.equal((await reader.rows("Threads")).length, length + 10),
    );
}

/** examples/split. */
export async function realProgram(reader) {
    await reader.tab("Hotspots");
    const own = (await reader.rows("Hotspots")).filter((row) => row.endsWith("|split"));
    assert.deepEqual(
        own.slice(0, 2).map((row) => row.split("|")[4]),
        ["heavy", "light"],
    );
    await reader.shows("[aria-label='Hot lines']", "BURN(3 * length);");
    await reader.isSoundOnEachTab();
}
