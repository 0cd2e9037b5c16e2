// The Call tree tab.
import { Branch, calleeFigures, invertedFigures } from "./branches.js";
import { button, choice, codeName, el, onKeys, shareBar } from "./dom.js";
import { formatCount, formatTime } from "./format.js";
import { hotspotColumns } from "./hotspots.js";
import { Table } from "./table.js";

/** @typedef {import("./slice.js").Slice} Slice */

const INDENT = 12;
/** What the other columns and a readable name take, in pixels. */
const UNINDENTED_WIDTH = 720;
/** The heaviest path starts open as far as it has this share. */
const OPEN_SHARE = 0.05;

export class CallTreeTab {
    #slice;
    #table;
    #isInverted = false;
    /** One for each direction. @type {Branch[]} */
    #roots = [];
    /** Deep rows move left by so many levels, to stay in sight. */
    #outdent = 0;

    /** @param {Slice} slice */
    constructor(slice) {
        this.#slice = slice;
        this.#table = new Table({
            label: "Call tree",
            role: "treegrid",
            columns: this.#columns(),
            activate: (branch) => this.#setOpen(branch, !branch.isOpen),
            prepare: (rows) => this.#fitIndent(rows),
            attributes: ({ depth, isOpen, figures }) => ({
                "aria-level": depth + 1,
                ...(figures.children && { "aria-expanded": String(isOpen) }),
            }),
        });
        this.#listen();

        const direction = choice("Direction", ["Top down", "Inverted"], (index) => {
            this.#isInverted = index === 1;
            this.#table.element.scrollTop = 0;
            this.show(this.#slice);
        });
        const collapse = button("Collapse all", () => {
            for (const branch of this.#table.rows) branch.isOpen = false;
            this.#list();
        });
        const keys = el("span", "keys", "→ opens, ← closes, * opens the heaviest path.");
        this.element = el(
            "div",
            "stack",
            el("div", "tools", direction, collapse, keys),
            this.#table.element,
        );
    }

    /** @returns {import("./table.js").Column<Branch>[]} */
    #columns() {
        const { facts } = this.#slice.profile;
        const { object } = hotspotColumns(() => this.#slice);
        const share = (/** @type {number} */ count) => shareBar(count, this.#slice.samples.sum);
        const name = (/** @type {Branch} */ { figures, depth }) => {
            const mark = figures.isInline && el("span", "badge", "inlined");
            const cell = el("span", "branch", codeName(facts.functions[figures.fn]), mark);
            cell.style.paddingLeft = `${Math.max(0, depth - this.#outdent) * INDENT}px`;
            return cell;
        };
        return [
            { title: "Inclusive", width: 96, cell: ({ figures }) => share(figures.total) },
            {
                title: "Time",
                width: 76,
                cell: ({ figures }) => formatTime(figures.total * facts.sampleNs),
            },
            { title: "Samples", width: 84, cell: ({ figures }) => formatCount(figures.total) },
            {
                title: "Self",
                width: 96,
                cell: ({ figures }) => (figures.self ? share(figures.self) : ""),
            },
            { title: "Function", isText: true, cell: name },
            {
                title: "Object",
                width: 130,
                isText: true,
                cell: ({ figures }) => object.cell(figures.fn),
            },
        ];
    }

    #listen() {
        const table = this.#table;
        /** @type {(act: (branch: Branch) => void) => () => void} */
        const atCursor = (act) => () => table.rows.length && act(table.rows[table.cursor]);

        onKeys(table.element, {
            ArrowRight: atCursor((branch) => {
                if (!branch.isOpen) this.#setOpen(branch, true);
                else if (branch.figures.children) table.moveTo(table.cursor + 1);
            }),
            ArrowLeft: atCursor((branch) => {
                if (branch.isOpen && branch.figures.children) this.#setOpen(branch, false);
                else if (branch.parent?.parent) table.moveTo(table.rows.indexOf(branch.parent));
            }),
            "*": atCursor((branch) => {
                branch.openHeaviest(0);
                this.#list();
            }),
        });
    }

    /** @param {Branch[]} rows */
    #fitIndent(rows) {
        const room = Math.max(4, (this.#table.element.clientWidth - UNINDENTED_WIDTH) / INDENT);
        this.#outdent = Math.ceil(Math.max(0, ...rows.map(({ depth }) => depth - room)));
    }

    /**
     * @param {Branch} branch
     * @param {boolean} isOpen
     */
    #setOpen(branch, isOpen) {
        branch.isOpen = isOpen;
        this.#list();
    }

    #list() {
        this.#table.setRows(this.#roots[Number(this.#isInverted)].rows());
    }

    /** @param {Slice} slice */
    show(slice) {
        const direction = Number(this.#isInverted);
        const figures = (this.#isInverted ? invertedFigures : calleeFigures)(slice.samples);

        this.#slice = slice;
        if (!this.#roots[direction]) {
            this.#roots[direction] = new Branch(null, figures);
            if (!this.#isInverted) this.#roots[direction].openHeaviest(figures.total * OPEN_SHARE);
        }
        this.#roots[direction].figures = figures;
        this.#list();
    }
}
