// The differential flame graph of page_test.c. Under main, from the left: added (0 to 100 ms),
// gone (200 to 0), grown (100 to 400) and steady (300 in both, though its share falls).
import assert from "node:assert/strict";

export async function change(reader) {
    const colourAt = async (share) => {
        const [red, , blue] = await reader.flamePixel(share, 2);
        return red > blue + 50 ? "red" : blue > red + 50 ? "blue" : "grey";
    };
    const colours = async (...shares) => (await Promise.all(shares.map(colourAt))).join(" ");

    await reader.shows("header", "<b>old → new", "600 ms → 800 ms (+200 ms, +33.3%)");
    assert.equal(await colours(0.09, 0.29, 0.59, 0.61, 0.71), "red blue red grey grey");
    await reader.clickFlame(0.2, 2);
    await reader.shows(".flame-status", "gone 200 ms → 0 (−200 ms, gone)");
    await reader.click("button", "Reset");
    await reader.click("radio", "New");
    assert.equal(await colours(0.12, 0.2, 0.49, 0.51), "red red red grey");

    await reader.tab("Functions");
    await reader.hasRows("Functions that moved", [
        "grown|+300 ms|+300.0%|100 ms|400 ms|+300 ms|+300.0%|100 ms|400 ms",
        "gone|−200 ms|gone|200 ms|0|−200 ms|gone|200 ms|0",
        "added|+100 ms|new|0|100 ms|+100 ms|new|0|100 ms",
        "main|0|same|0|0|+200 ms|+33.3%|600 ms|800 ms",
    ]);
    await reader.page.getByRole("gridcell", { name: "grown" }).click();
    await reader.shows(".matches", "1 function: 100 ms → 400 ms");
    await reader.isSoundOnEachTab();
}

export async function noChange(reader) {
    await reader.shows("header", "0 → 0 (same)");
    await reader.isSoundOnEachTab();
}
