// Each view of the known profile of page_test.c.
import assert from "node:assert/strict";

export async function overview(reader) {
    await reader.shows("header", "./prog", "1.00 s · 1,000 samples");
    await reader.hasRows("Top hotspots", [
        "35.0%|350 ms|35.0%|hash|prog",
        "30.0%|300 ms|40.0%|parse|prog",
        "15.0%|150 ms|25.0%|walk|prog",
        "10.0%|100 ms|10.0%|[kernel]|",
        "10.0%|100 ms|10.0%|peek|prog",
    ]);
    await reader.shows(".command", "fnstat -r hash -s -- ./prog 'two words'");
    await reader.shows(".metrics", "IPC 2.00", "n/a", "no such counter");
    await reader.shows(".state-summary", "On CPU 1.00 s (50.0%)", "Asleep 750 ms (37.5%)");
    await reader.shows("main", "A note.", "2023-11-14 22:13:20 UTC", "Test CPU, 4 CPUs");
    await reader.page.getByRole("gridcell", { name: "walk" }).click();
    await reader.shows("aside", "walk", "150 samples of its own, 250 with its callees");
}

export async function hotspots(reader) {
    const names = async () => (await reader.rows("Hotspots")).map((row) => row.split("|")[4]);

    await reader.tab("Hotspots");
    await reader.click("button", "Inclusive");
    assert.deepEqual((await names()).slice(0, 2), ["main", "parse"]);
    await reader.click("button", "Function");
    await reader.click("button", "Function");
    assert.equal((await names()).join(" "), "walk start peek parse main hash [kernel]");

    await reader.part("Filter functions").fill("par");
    await reader.hasRows("Hotspots", ["30.0%|300 ms|40.0%|400 ms|parse|prog"]);
    await reader.shows("[aria-label='Hot lines']", "66.7% 20 while (*at < end) 33.3% prog.c:21");
    await reader.shows("aside", "Called from 100.0% main Calls 25.0% peek");
    await reader.part("Filter functions").fill("walk"); // it calls itself twice over
    await reader.shows(
        "aside",
        "Called from 100.0% main 60.0% walk Calls 60.0% walk 40.0% [kernel]",
    );
    await reader.part("Filter functions").fill("parse");
    await reader.click("button", "peek");
    await reader.shows("aside", "fnstat -r peek -s -- ./prog");
    await reader.click("button", "Find in the flame graph");
    await reader.shows(".matches", "1 function: 10.0%");
}

/** From the left: main has 65% and start 35%; parse has the first 40%, and peek the first 10%. */
export async function flameGraph(reader) {
    await reader.tab("Flame graph");
    assert.equal((await reader.flamePixel(0.2, 3))[3], 0);
    assert.notDeepEqual(await reader.flamePixel(0.09, 3), await reader.flamePixel(0.09, 2));
    await reader.clickFlame(0.39, 2);
    await reader.shows(".flame-status", "parse 40.0%, 400 ms (400 samples) · self 30.0%");
    await reader.clickFlame(0.24, 3); // a quarter of the width, now
    await reader.shows(".flame-status", "peek 10.0%", "inlined");
    await reader.click("button", "Reset");

    const before = [await reader.flamePixel(0.5, 2), await reader.flamePixel(0.9, 2)];
    await reader.part("Search functions").fill("walk");
    await reader.shows(".matches", "1 function: 25.0%, 250 ms");
    assert.deepEqual(await reader.flamePixel(0.5, 2), before[0]);
    assert.notDeepEqual(await reader.flamePixel(0.9, 2), before[1]);
    await reader.part("Search functions").fill("[k");
    await reader.shows(".matches", "1 function: 10.0%");

    await reader.click("radio", "Waits");
    await reader.shows("main", "all 100.0%, 600 ms", "for want of a stack: 250 ms", "No match");
    await reader.click("radio", "Page faults");
    await reader.shows(".flame-status", "all 100.0%, 40 faults");
}

export async function callTree(reader) {
    const tree = async () =>
        (await reader.rows("Call tree")).map((row) => row.split("|")).map((c) => c[4] + c[2]);

    await reader.tab("Call tree");
    assert.deepEqual(await tree(), [
        "main650",
        "parse400",
        "peekinlined100",
        "walk250",
        "start350",
    ]);
    await reader.page.getByRole("gridcell", { name: "main" }).click();
    assert.deepEqual(await tree(), ["main650", "start350"]);

    await reader.click("radio", "Inverted");
    await reader.part("Call tree").focus();
    await reader.press("Home", "ArrowDown", "ArrowDown", "*");
    assert.deepEqual((await tree()).slice(2, 6), ["walk150", "walk150", "walk150", "main150"]);
    await reader.press("ArrowRight", "ArrowLeft", "ArrowLeft", "ArrowLeft");
    assert.deepEqual((await tree()).slice(2, 4), ["walk150", "[kernel]100"]);
}

export async function memory(reader) {
    await reader.tab("Memory");
    await reader.shows(".figures", "Peak 120 MiB Highest reading 100 MiB");
    await reader.hasRows("Page faults by function", ["parse|75.0%|30", "hash|25.0%|10"]);
    await reader.hasRows("Page faults by mapping", ["[heap]|75.0%|30", "[stack]|25.0%|10"]);
    await reader.shows("main", "4 loads and 1 store", "A bar is 250 ms; the highest has 3.");
    await reader.hasRows("Accesses: Served by", [
        "L1|40.0%|2|49",
        "L3|20.0%|1|50",
        "DRAM|40.0%|2|1,200",
    ]);
    await reader.hasRows("Accesses: TLB", ["Hit|60.0%|3", "Miss|40.0%|2"]);
    await reader.hasRows("Accesses: Function", ["parse|60.0%|3|50", "hash|40.0%|2|1,200"]);
    await reader.hasRows("Accesses: Latency in cycles", [
        "0 to 49|25.0%|1",
        "50 to 99|25.0%|1",
        "100 to 199|0.0%|0",
        "200 to 499|25.0%|1",
        "500 to 999|0.0%|0",
        "1000 to 1999|0.0%|0",
        "2000 or more|25.0%|1",
    ]);
}

export async function threads(reader) {
    await reader.tab("Threads");
    await reader.hasRows("Threads", [
        "prog|100|650|650 ms|50.0 ms|300 ms|",
        "worker|101|200|200 ms|0|300 ms|",
        "worker|102|150|150 ms|0|250 ms|",
    ]);
    await reader.shows("aside", "66.7% 200 ms nap ← main", "33.3% 100 ms read ← load ← main");
    await reader.part("Threads").focus();
    await reader.press("ArrowDown");
    await reader.shows("aside", "Thread 101 of process 100", "IPC 3.00", "instructions 300");

    // (300 + 300) / (100 + 300), and not the mean of 3 and 1.
    await reader.click("checkbox", "Group by name");
    await reader.page.getByRole("gridcell", { name: "2 threads" }).click();
    await reader.shows("aside", "IPC 1.50", "On CPU 350 ms (35.0%)", "250 ms [no stack]");
}

function paintFinder(reader) {
    return async (lane, share, y) =>
        (await reader.pixel(reader.part(lane).locator("canvas"), share, y))[3] > 0;
}

export async function timeline(reader) {
    const isPainted = paintFinder(reader);

    await reader.shows(
        ".timeline",
        "mean ≥1.00 cores",
        "2 cores",
        "up to 100 MiB",
        "n/a: no cpufreq",
    );
    assert(await isPainted("Utilisation", 0.1, 5), "two cores");
    assert(!(await isPainted("Utilisation", 0.3, 20)) && (await isPainted("Utilisation", 0.3, 30)));
    assert(await isPainted("Utilisation", 0.45, 51), "idle is a line");
    assert(!(await isPainted("Utilisation", 0.95, 51)), "lost records are blank");
    assert((await isPainted("Resident", 0.35, 30)) && (await isPainted("Resident", 0.65, 30)));
    assert(!(await isPainted("Resident", 0.5, 30)), "no reading is blank");
}

export async function frequencyLane(reader) {
    const isPainted = paintFinder(reader);

    await reader.shows(".timeline", "mean 2.40 GHz", "3.60 GHz");
    assert((await isPainted("Frequency", 0.2, 30)) && !(await isPainted("Frequency", 0.2, 10)));
    assert(await isPainted("Frequency", 0.8, 10), "three times as high");
    assert(!(await isPainted("Frequency", 0.5, 30)), "no reading is blank");
    await reader.selectSeconds(0.1, 0.3);
    await reader.shows(".timeline", "mean 1.20 GHz");
}

export async function themesAndWidths(reader) {
    const { page } = reader;
    const ground = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);

    await reader.tab("Flame graph");
    const light = [await ground(), await reader.flamePixel(0.5, 1)];
    await reader.click("button", "Dark theme");
    assert.notEqual(await ground(), light[0]);
    assert((await reader.flamePixel(0.5, 1))[0] < light[1][0]);
    await reader.inWindow(420, 800, () => reader.isSoundOnEachTab());
}
