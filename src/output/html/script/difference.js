// The page of `fnstat diff`: a flame graph of what changed, and the functions that moved.
// Everything is in time, so that a function whose share grew only because others shrank is grey.
import { highestOf } from "./amounts.js";
import { choice, codeName, el, fill, legend, remark, searchBox, section } from "./dom.js";
import { Flame } from "./flame.js";
import { formatShare, formatTime, matchNames } from "./format.js";
import { pageHeader, runFacts, runWarnings, sentenceList, warning } from "./run.js";
import { Table } from "./table.js";
import { Tabs } from "./tabs.js";
import { styleValue } from "./theme.js";
import { CallTree, Weights } from "./tree.js";

/**
 * @typedef {import("./profile.js").Run & {name: string}} Side
 * @typedef {{before: Weights, after: Weights, either: Weights}} Change in nanoseconds
 */

/** @param {number} ns */
function signedTime(ns) {
    return `${ns > 0 ? "+" : ns < 0 ? "−" : ""}${formatTime(Math.abs(ns))}`;
}

/**
 * @param {number} before
 * @param {number} after
 */
function relativeChange(before, after) {
    if (before === after) return "same";
    if (before === 0 || after === 0) return before === 0 ? "new" : "gone";
    return `${after > before ? "+" : "−"}${formatShare(Math.abs(after - before), before)}`;
}

/**
 * @param {number} before
 * @param {number} after
 */
function describeChange(before, after) {
    const change = before === after ? "" : `${signedTime(after - before)}, `;
    return `${formatTime(before)} → ${formatTime(after)} (${change}${relativeChange(before, after)})`;
}

/**
 * @param {Change} change
 * @param {Weights} weights
 * @returns {import("./flame.js").FlameModel}
 */
function changeModel({ before, after }, weights) {
    return {
        weights,
        empty: "No samples.",
        palette() {
            const [same, more, less] = ["same", "more", "less"].map(styleValue);
            return (node) => {
                const ns = after.total[node] - before.total[node];
                const share = Math.min(1, Math.abs(ns) / weights.total[node]);
                const colour = ns > 0 ? more : less;
                const tint = `color-mix(in srgb, ${colour} ${Math.min(30, 150 * share)}%, ${same})`;
                return [
                    [tint, 1],
                    [colour, share],
                ];
            };
        },
        describe: (node) =>
            describeChange(before.total[node], after.total[node]) +
            (node > 0 ? ` · self ${signedTime(after.self[node] - before.self[node])}` : ""),
        describeMatches: (marks) =>
            describeChange(before.sumMatching(marks), after.sumMatching(marks)),
    };
}

/** @param {Change} change */
function changeFlame(change) {
    const models = [change.either, change.before, change.after].map((widths) =>
        changeModel(change, widths),
    );
    const widths = choice("What the widths are", ["Both", "Base", "New"], (index) =>
        flame.show(models[index]),
    );
    /** @type {Flame} */
    const flame = new Flame(widths);
    const key = legend([
        ["var(--more)", "more time"],
        ["var(--less)", "less time"],
        ["var(--same)", "unchanged"],
    ]);
    const hint = remark("The strong part of a box is its change, callees included.");

    flame.show(models[0]);
    return { flame, element: el("div", "stack", flame.element, el("div", "caption", key, hint)) };
}

/**
 * @param {Change} change
 * @param {"self" | "total"} cost
 * @param {string} title
 * @returns {import("./table.js").Column<number>[]}
 */
function changeColumns(change, cost, title) {
    const before = change.before.byFunction[cost];
    const after = change.after.byFunction[cost];
    const size = (/** @type {number} */ fn) => Math.abs(after[fn] - before[fn]);
    const largest = highestOf(after.map((_, fn) => size(fn))) || 1;
    const bar = (/** @type {number} */ fn) => {
        const cell = el("span", "share", signedTime(after[fn] - before[fn]));
        cell.style.setProperty("--share", `${(100 * size(fn)) / largest}%`);
        cell.style.setProperty("--bar", after[fn] > before[fn] ? "var(--more)" : "var(--less)");
        return cell;
    };
    return [
        { title: `${title} change`, width: 150, key: size, cell: bar },
        { title: "By", width: 84, cell: (fn) => relativeChange(before[fn], after[fn]) },
        { title: "Base", width: 80, key: (fn) => before[fn], cell: (fn) => formatTime(before[fn]) },
        { title: "New", width: 80, key: (fn) => after[fn], cell: (fn) => formatTime(after[fn]) },
    ];
}

/**
 * @param {Change} change
 * @param {(name: string) => void} search looks for a name in the flame graph
 */
function changeTable(change, search) {
    const { names } = change.either.tree;
    const [before, after] = [change.before.byFunction, change.after.byFunction];
    const moved = [...names.keys()].filter(
        (fn) => before.self[fn] !== after.self[fn] || before.total[fn] !== after.total[fn],
    );
    const table = new Table({
        label: "Functions that moved",
        empty: "No function moved.",
        sortBy: 1,
        activate: (fn) => search(names[fn]),
        columns: [
            { title: "Function", isText: true, key: (fn) => fn, cell: (fn) => codeName(names[fn]) },
            ...changeColumns(change, "self", "Self"),
            ...changeColumns(change, "total", "Inclusive"),
        ],
    });
    const filter = searchBox("Filter functions", () => {
        const marks = matchNames(names, filter.value);
        table.setRows(moved.filter((fn) => marks[fn]));
    });
    const hint = remark("Each side is one run, so a change of a few samples may be chance.");

    table.setRows(moved);
    return el("div", "stack", el("div", "tools", filter, hint), table.element);
}

/** @param {[title: string, side: Side][]} sides */
function runsSideBySide(sides) {
    const cards = sides.map(([title, side]) =>
        section(`${title}: ${side.name}`, false, runFacts(side), sentenceList(side.notes)),
    );
    return el("div", "columns cards-row", ...cards);
}

/** @param {import("./data.js").Data} data */
export function openDifference(data) {
    /** @type {{base: Side, new: Side, functions: string[]}} */
    const facts = data.facts();
    const tree = new CallTree(data, facts.functions);
    const before = data.amounts("base.samples").map((count) => count * facts.base.sampleNs);
    const after = data.amounts("new.samples").map((count) => count * facts.new.sampleNs);
    const change = {
        // The longer of its two times for each stack, so that neither side loses a box.
        either: new Weights(
            tree,
            before.map((ns, node) => Math.max(ns, after[node])),
        ),
        before: new Weights(tree, before),
        after: new Weights(tree, after),
    };
    /** @type {[string, Side][]} */
    const sides = [
        ["Base", facts.base],
        ["New", facts.new],
    ];
    const { flame, element } = changeFlame(change);
    const search = (/** @type {string} */ name) => {
        tabs.open(0).focus();
        flame.search(name);
    };
    const views = [() => element, () => changeTable(change, search), () => runsSideBySide(sides)];
    const tabs = new Tabs(["Flame graph", "Functions", "Runs"], (panel, index) => {
        if (!panel.firstChild) panel.append(views[index]());
    });
    const summary = `Sampled time ${describeChange(change.before.sum, change.after.sum)}`;

    fill(
        document.body,
        pageHeader(`${facts.base.name} → ${facts.new.name}`, summary),
        ...sides.flatMap(([title, side]) =>
            runWarnings(side).map((text) => warning(`${title}. ${text}`)),
        ),
        el("nav", "", tabs.list),
        el("main", "", ...tabs.panels),
    );
    tabs.openAddressed();
}
