// The thread selector. With nothing ticked, every thread counts.
import { threadRowsOf, samplesByRow } from "./thread_rows.js";
import { button, codeName, el, searchBox } from "./dom.js";
import { counted, formatCount, matchNames, shorten } from "./format.js";
import { Slice } from "./slice.js";
import { Table } from "./table.js";

/** @typedef {import("./thread_rows.js").ThreadRow} ThreadRow */

export class ThreadPicker {
    #slice;
    #choose;
    #table;
    /** @type {Float64Array} */
    #samples = new Float64Array(0);
    /** @type {HTMLInputElement[]} */
    #groupBoxes = [];
    #opener = button("", () => this.#setOpen(this.#panel.hidden));
    #panel = el("div", { class: "picker", role: "dialog", "aria-label": "Threads", hidden: "" });
    #filter = searchBox("Filter threads", () => this.#list());

    /**
     * @param {Slice} slice
     * @param {(chosen: Uint8Array | null) => void} choose
     */
    constructor(slice, choose) {
        this.#slice = slice;
        this.#choose = choose;
        this.threadRows = threadRowsOf(slice.profile, false);
        this.#table = new Table({
            label: "Threads to count",
            empty: "No thread matches.",
            columns: this.#columns(),
            sortBy: 3,
            activate: (row) => this.#toggle(row),
            attributes: (row) => ({ "aria-selected": String(this.#ticked(row) > 0) }),
        });
        this.#table.element.ariaMultiSelectable = "true";

        const listed = button("Tick those listed", () => this.only(this.#table.rows));
        this.#panel.append(
            el("div", "tools", this.#filter, this.groupBox()),
            this.#table.element,
            el(
                "div",
                "tools",
                button("All threads", () => choose(null)),
                listed,
            ),
        );
        this.#opener.className = "opener";
        this.#opener.ariaHasPopup = "dialog";
        this.element = el("div", "", this.#opener, this.#panel);
        this.#listen();
    }

    /** @returns {import("./table.js").Column<ThreadRow>[]} */
    #columns() {
        const samples = (/** @type {ThreadRow} */ row) => this.#samples[row.index];
        const tick = (/** @type {ThreadRow} */ row) => {
            const ticked = this.#ticked(row);
            return el("i", "tick", ticked === 0 ? "" : ticked < row.threads.length ? "–" : "✓");
        };
        return [
            { title: "", width: 30, cell: tick },
            {
                title: "Name",
                isText: true,
                key: (row) => row.nameRank,
                cell: (row) => codeName(row.name),
            },
            { title: "Thread", width: 116, cell: (row) => row.label },
            {
                title: "Samples",
                width: 96,
                key: samples,
                cell: (row) => formatCount(samples(row)),
            },
        ];
    }

    #listen() {
        const closeIfOutside = (/** @type {Event} */ event) => {
            if (!event.composedPath().includes(this.element)) this.#setOpen(false);
        };
        addEventListener("pointerdown", closeIfOutside);
        addEventListener("focusin", closeIfOutside);
        this.element.addEventListener("keydown", (event) => {
            if (event.key !== "Escape") return;
            this.#setOpen(false);
            this.#opener.focus();
        });
        this.#setOpen(false);
    }

    /** A box that groups threads by name. All such boxes are one setting. */
    groupBox() {
        const box = el("input", { type: "checkbox" });
        box.checked = this.threadRows.isGrouped;
        box.addEventListener("change", () => {
            for (const other of this.#groupBoxes) other.checked = box.checked;
            this.threadRows = threadRowsOf(this.#slice.profile, box.checked);
            this.#choose(this.#slice.chosen);
        });
        this.#groupBoxes.push(box);
        return el("label", "", box, "Group by name");
    }

    /** @param {boolean} isOpen */
    #setOpen(isOpen) {
        this.#panel.hidden = !isOpen;
        this.#opener.ariaExpanded = String(isOpen);
        if (!isOpen) return;
        this.#list();
        this.#table.element.focus();
    }

    /** @param {ThreadRow} row */
    #ticked({ threads }) {
        const { chosen } = this.#slice;
        return chosen ? threads.filter((thread) => chosen[thread]).length : 0;
    }

    /**
     * @param {Uint8Array | null} before
     * @param {ThreadRow[]} threadRows
     * @param {boolean} isTicked
     */
    #tick(before, threadRows, isTicked) {
        const chosen = before?.slice() ?? new Uint8Array(this.#slice.profile.facts.threads.length);
        for (const row of threadRows)
            for (const thread of row.threads) chosen[thread] = Number(isTicked);
        this.#choose(chosen.includes(1) ? chosen : null);
    }

    /** @param {ThreadRow} row */
    #toggle(row) {
        this.#tick(this.#slice.chosen, [row], this.#ticked(row) < row.threads.length);
    }

    /** @param {ThreadRow[]} threadRows */
    only(threadRows) {
        this.#tick(null, threadRows, true);
    }

    #list() {
        const { profile, from, to } = this.#slice;
        const { list } = this.threadRows;
        const marks = matchNames(
            list.map(({ name, label }) => `${name} ${label}`),
            this.#filter.value,
        );

        this.#samples = samplesByRow(this.threadRows, new Slice(profile, from, to));
        this.#table.setRows(list.filter(({ index }) => marks[index]));
    }

    /** @param {Slice} slice */
    show(slice) {
        const { threads, groups } = slice.profile.facts;
        const chosen = threads.filter((_, thread) => slice.has(thread));
        const all = counted(threads.length, "thread");
        const isOneName = chosen.every(({ group }) => group === chosen[0].group);
        const name =
            slice.chosen && isOneName ? `: ${shorten(groups[chosen[0].group].name, 16)}` : "";

        this.#slice = slice;
        this.#opener.textContent = slice.chosen
            ? `${formatCount(chosen.length)} of ${all}${name}`
            : all;
        this.#opener.classList.toggle("narrowing", slice.chosen !== null);
        if (!this.#panel.hidden) this.#list();
    }
}
