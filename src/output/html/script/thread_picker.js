// The thread selector. With nothing ticked, every thread counts.
import { crewsOf, samplesByCrew } from "./crews.js";
import { button, codeName, el, searchBox } from "./dom.js";
import { counted, formatCount, matchNames, shorten } from "./format.js";
import { Slice } from "./slice.js";
import { Table } from "./table.js";

/** @typedef {import("./crews.js").Crew} Crew */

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
        this.crews = crewsOf(slice.profile, false);
        this.#table = new Table({
            label: "Threads to count",
            empty: "No thread matches.",
            columns: this.#columns(),
            sortBy: 3,
            activate: (crew) => this.#toggle(crew),
            attributes: (crew) => ({ "aria-selected": String(this.#ticked(crew) > 0) }),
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

    /** @returns {import("./table.js").Column<Crew>[]} */
    #columns() {
        const samples = (/** @type {Crew} */ crew) => this.#samples[crew.index];
        const tick = (/** @type {Crew} */ crew) => {
            const ticked = this.#ticked(crew);
            return el("i", "tick", ticked === 0 ? "" : ticked < crew.threads.length ? "–" : "✓");
        };
        return [
            { title: "", width: 30, cell: tick },
            {
                title: "Name",
                isText: true,
                key: (crew) => crew.nameRank,
                cell: (crew) => codeName(crew.name),
            },
            { title: "Thread", width: 116, cell: (crew) => crew.label },
            {
                title: "Samples",
                width: 96,
                key: samples,
                cell: (crew) => formatCount(samples(crew)),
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
        box.checked = this.crews.isGrouped;
        box.addEventListener("change", () => {
            for (const other of this.#groupBoxes) other.checked = box.checked;
            this.crews = crewsOf(this.#slice.profile, box.checked);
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

    /** @param {Crew} crew */
    #ticked({ threads }) {
        const { chosen } = this.#slice;
        return chosen ? threads.filter((thread) => chosen[thread]).length : 0;
    }

    /**
     * @param {Uint8Array | null} before
     * @param {Crew[]} crews
     * @param {boolean} isTicked
     */
    #tick(before, crews, isTicked) {
        const chosen = before?.slice() ?? new Uint8Array(this.#slice.profile.facts.threads.length);
        for (const crew of crews)
            for (const thread of crew.threads) chosen[thread] = Number(isTicked);
        this.#choose(chosen.includes(1) ? chosen : null);
    }

    /** @param {Crew} crew */
    #toggle(crew) {
        this.#tick(this.#slice.chosen, [crew], this.#ticked(crew) < crew.threads.length);
    }

    /** @param {Crew[]} crews */
    only(crews) {
        this.#tick(null, crews, true);
    }

    #list() {
        const { profile, from, to } = this.#slice;
        const { list } = this.crews;
        const marks = matchNames(
            list.map(({ name, label }) => `${name} ${label}`),
            this.#filter.value,
        );

        this.#samples = samplesByCrew(this.crews, new Slice(profile, from, to));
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
