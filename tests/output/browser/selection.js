// Selecting times and threads in the known profile of page_test.c.
import assert from "node:assert/strict";

export async function timeSelection(reader) {
    await reader.selectSeconds(0.25, 0.55);
    await reader.shows("header", "200 of 1,000 samples");
    await reader.hasRows("Top hotspots", [
        "50.0%|100 ms|50.0%|peek|prog",
        "25.0%|50.0 ms|25.0%|hash|prog",
        "25.0%|50.0 ms|75.0%|parse|prog",
    ]);
    await reader.shows("[aria-label=Metrics] h2", "whole run");
    await reader.tab("Flame graph");
    await reader.shows(".flame-status", "200 ms (200 samples)");
    await reader.tab("Call tree");
    assert.match((await reader.rows("Call tree"))[0], /^75.0%\|150 ms.*main/);
    await reader.tab("Memory");
    await reader.shows("main", "Highest reading 40.0 MiB", "0 recorded", "0 loads");
    await reader.tab("Threads");
    await reader.hasRows("Threads", [
        "prog|100|150|150 ms|0|150 ms|",
        "worker|102|50|50.0 ms|0|0|",
        "worker|101|0|0|0|250 ms|",
    ]);
    await reader.click("button", "Clear the selection");
    await reader.shows("header", "· 1,000 samples");
}

export async function dragging(reader) {
    const { mouse } = reader.page;
    const { x, y, width } = await reader.page.locator(".surface").boundingBox();
    const drag = async (from, to) => {
        await mouse.move(x + from * width, y + 10);
        await mouse.down();
        await mouse.move(x + to * width, y + 10);
        await mouse.up();
        await reader.drawn();
    };

    await drag(0.001, 0.45); // from where a handle would be
    assert.match(await reader.text("header"), /59\d of 1,000 samples/);
    await drag(0.72, 0.45); // no sample is near either end
    await reader.shows("header", "150 of 1,000 samples");
    await drag(0.72, 1.01); // by its handle, and past the end
    await reader.shows("header", "400 of 1,000 samples");
    await drag(0.2, 0.2);
    await reader.shows("header", "· 1,000 samples");
}

export async function threadSelection(reader) {
    const pick = (name) => reader.part("Threads to count").getByText(name, { exact: true }).click();

    await reader.click("button", "3 threads");
    await pick("102");
    await reader.hasRows("Top hotspots", ["100.0%|150 ms|100.0%|hash|prog"]);
    await reader.shows(".timeline", "mean ≥0.15 cores", "all threads");
    await reader.click("checkbox", "Group by name");
    await reader.hasRows("Threads to count", ["|prog|1 thread|650", "–|worker|2 threads|350"]);
    await pick("worker");
    await reader.shows(".opener", "2 of 3 threads: worker");
    await reader.selectSeconds(0.1, 1);
    await reader.shows("header", "250 of 1,000 samples");
    await reader.tab("Memory");
    await reader.hasRows("Page faults by function", ["hash|100.0%|10"]);
    await reader.shows("[aria-label='Resident memory'] h2", "all threads");
}

/** From the top of the page, with nothing but keys. */
export async function keyboard(reader) {
    await reader.press("Tab", "Tab", "PageUp", "PageUp", "PageUp", "ArrowLeft");
    await reader.press("Tab", "PageDown", "Shift+ArrowLeft");
    await reader.shows(".fields", "(609 ms)"); // from 290 to 899
    await reader.shows("header", `${110 + 150 + 149} of 1,000 samples`);
    await reader.press("Escape", "Tab", "ArrowRight", "ArrowRight");
    await reader.shows("[aria-selected=true]", "Flame graph");

    await reader.press("Tab", "Tab", "Tab", "Enter", " ", "Escape");
    await reader.shows(".opener", "1 of 3 threads: prog");
    await reader.press("/", "w", "Tab", "Tab", "ArrowDown", "ArrowDown", "ArrowRight");
    await reader.shows(".flame-status", "walk 38.5%, 250 ms");
    assert.equal((await reader.flamePixel(0.3, 3))[3], 0);
    await reader.press("Enter");
    assert.equal((await reader.flamePixel(0.3, 3))[3], 255);
    await reader.press("ArrowUp");
    await reader.shows(".flame-status", "main 100.0%");
    await reader.press("Escape");
    assert.equal((await reader.flamePixel(0.3, 3))[3], 0);

    await reader.press("6");
    await reader.page.reload();
    await reader.page.getByRole("grid", { name: "Threads" }).waitFor();
}
