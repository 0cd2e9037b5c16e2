// The Hotspots tab: every function's samples, and beside them one function's lines and calls.
import { button, codeName, commandBox, el, fill, remark } from "./dom.js";
import { searchBox, section, shareBar } from "./dom.js";
import { counted, fileName, formatCount, formatTime, matchNames, objectName } from "./format.js";
import { measureCommand, objectOf } from "./profile.js";
import { Table } from "./table.js";
import { present, ranked } from "./amounts.js";

/** @typedef {import("./slice.js").Slice} Slice */

const MOST_LINES = 25;
const MOST_NEIGHBOURS = 8;

/**
 * @param {() => Slice} current
 * @returns {Record<"self" | "selfTime" | "total" | "totalTime" | "name" | "object",
 *     import("./table.js").Column<number>>}
 */
export function hotspotColumns(current) {
    const { profile } = current();
    const { functions, sampleNs } = profile.facts;
    const self = (/** @type {number} */ fn) => current().samples.byFunction.self[fn];
    const total = (/** @type {number} */ fn) => current().samples.byFunction.total[fn];
    /** @type {(title: string, key: typeof self) => import("./table.js").Column<number>} */
    const share = (title, key) => ({
        title,
        key,
        width: 96,
        cell: (fn) => shareBar(key(fn), current().samples.sum),
    });
    /** @type {(key: typeof self) => import("./table.js").Column<number>} */
    const time = (key) => ({
        title: "Time",
        width: 76,
        cell: (fn) =>
            el("span", { title: counted(key(fn), "sample") }, formatTime(key(fn) * sampleNs)),
    });

    return {
        // Among equals, the one with more beneath it comes first.
        self: {
            ...share("Self", self),
            key: (fn) => self(fn) + total(fn) / (current().samples.sum + 1),
        },
        selfTime: time(self),
        total: share("Inclusive", total),
        totalTime: time(total),
        name: {
            title: "Function",
            isText: true,
            key: (fn) => fn,
            cell: (fn) => codeName(functions[fn]),
        },
        object: {
            title: "Object",
            width: 130,
            isText: true,
            key: (fn) => profile.functions.object[fn],
            cell: (fn) => {
                const path = objectOf(profile, fn);
                return el("span", { class: "muted", title: path }, objectName(path));
            },
        },
    };
}

/**
 * The lines that a function's own samples were at.
 * @param {Slice} slice
 * @param {number} fn
 */
function linesOf(slice, fn) {
    const { samples, spots } = slice.profile;
    const [first, last] = slice.rangeOf(samples.time);
    /** @type {Map<number, number>} */
    const counts = new Map();
    /** @type {Map<string, {key: string, file: number, line: number, count: number}>} */
    const lines = new Map();

    for (let i = first; i < last; i++)
        if (samples.fn[i] === fn && slice.has(samples.thread[i]))
            counts.set(samples.spot[i], (counts.get(samples.spot[i]) ?? 0) + 1);
    for (const [spot, count] of counts) {
        const line = spots.file[spot] < 0 ? 0 : spots.line[spot];
        const file = line === 0 ? -1 : spots.file[spot];
        const key = `${file}:${line}`;
        lines.set(key, { key, file, line, count: count + (lines.get(key)?.count ?? 0) });
    }
    return [...lines.values()];
}

/**
 * The hottest, in the order of the source.
 * @param {Slice} slice
 * @param {number} fn
 */
function hotLines(slice, fn) {
    const { facts, functions } = slice.profile;
    const own = slice.samples.byFunction.self[fn];
    const all = linesOf(slice, fn);
    if (own === 0) return [remark("It has no samples of its own.")];
    if (all.every(({ line }) => line === 0)) return [remark("Its code has no line information.")];

    const shown = all
        .sort((a, b) => b.count - a.count)
        .slice(0, MOST_LINES)
        .sort((a, b) => b.file - a.file || a.line - b.line);
    const rows = shown.map(({ key, file, line, count }) => {
        const text = facts.sourceLines[key]?.trim();
        const place = line === 0 ? "no line" : `${fileName(facts.files[file])}:${line}`;
        const label = text && file === functions.file[fn] ? String(line) : place;
        const where = el("span", { class: "muted code", title: place }, label);
        return el("li", "", shareBar(count, own), where, text && codeName(text));
    });
    const rest = all.length - shown.length;
    return [
        el("ul", "shares", ...rows),
        rest > 0 && remark(`And ${counted(rest, "cooler line")}.`),
    ];
}

export class HotspotsTab {
    #slice;
    #table;
    #search;
    #count = el("span", "muted");
    #detail = el("aside", { "aria-label": "The function" });
    #filter = searchBox("Filter functions", () => this.show(this.#slice));

    /**
     * @param {Slice} slice
     * @param {(name: string) => void} search looks for a name in the flame graph
     */
    constructor(slice, search) {
        this.#slice = slice;
        this.#search = search;
        this.#table = new Table({
            label: "Hotspots",
            columns: Object.values(hotspotColumns(() => this.#slice)),
            sortBy: 0,
            follow: (fn) => fill(this.#detail, ...(fn === undefined ? [] : this.#describe(fn))),
        });
        const tools = el("div", "tools", this.#filter, this.#count);
        this.element = el(
            "div",
            "split",
            el("div", "stack", tools, this.#table.element),
            this.#detail,
        );
    }

    /** @param {Slice} slice */
    show(slice) {
        const { sum, byFunction } = slice.samples;
        const text = this.#filter.value;
        const marks = text ? matchNames(slice.profile.facts.functions, text) : null;
        const rows = present(byFunction.total).filter((fn) => !marks || marks[fn]);

        this.#slice = slice;
        this.#count.textContent = `${counted(rows.length, "function")}; shares of ${counted(sum, "sample")}`;
        this.#table.setRows(rows);
    }

    /** @param {number} fn */
    goTo(fn) {
        this.#filter.value = "";
        this.show(this.#slice);
        this.#table.moveTo(this.#table.rows.indexOf(fn));
        this.#table.element.focus();
    }

    /** @param {number} fn */
    #describe(fn) {
        const slice = this.#slice;
        const { profile, samples } = slice;
        const { facts, functions } = profile;
        const { self, total } = samples.byFunction;
        const { callers, callees } = samples.neighboursOf(fn);
        const file = facts.files[functions.file[fn]];
        const source = file && functions.line[fn] ? `${file}:${functions.line[fn]}` : file;
        const command = measureCommand(profile, fn);
        const counts = `${counted(self[fn], "sample")} of its own, ${formatCount(total[fn])} with its callees.`;

        return [
            el("h2", "code name", facts.functions[fn]),
            remark([source, objectOf(profile, fn)].filter(Boolean).join(" in ")),
            el("p", "", counts),
            section("Hot lines", false, ...hotLines(slice, fn)),
            this.#neighbours("Called from", callers, total[fn]),
            this.#neighbours("Calls", callees, total[fn]),
            command && section("Measure it exactly", false, commandBox(command)),
            button("Find in the flame graph", () => this.#search(facts.functions[fn])),
        ];
    }

    /**
     * @param {string} title
     * @param {Float64Array} sums
     * @param {number} whole
     */
    #neighbours(title, sums, whole) {
        const all = ranked(sums);
        const rows = all.slice(0, MOST_NEIGHBOURS).map((fn) => {
            const link = button(this.#slice.profile.facts.functions[fn], () => this.goTo(fn));
            link.className = "link code";
            return el("li", "", shareBar(sums[fn], whole), link);
        });
        const rest =
            all.length > rows.length &&
            remark(`And ${formatCount(all.length - rows.length)} more.`);
        return rows.length > 0 && section(title, false, el("ul", "shares", ...rows), rest);
    }
}
