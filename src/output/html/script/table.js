// A table that sorts, follows the keyboard, and makes only the rows that are in sight.
import { sortedBy } from "./amounts.js";
import { button, el, fill, onKeys } from "./dom.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {number} [width] in pixels; the columns without one share the rest
 * @property {(row: Row) => Node | string} cell
 * @property {(row: Row) => number} [key] to sort by
 * @property {boolean} [isText] set to the left, and sorted upwards first
 */

/**
 * @template Row
 * @typedef {object} TableOptions
 * @property {string} label
 * @property {Column<Row>[]} columns
 * @property {number} [sortBy] a column's index
 * @property {string} [empty] stands in for no rows
 * @property {(row: Row | undefined) => void} [follow] the cursor is now on this row
 * @property {(row: Row) => void} [activate] by a click, Enter or Space
 * @property {(row: Row) => Record<string, string | number>} [attributes]
 * @property {(rows: Row[]) => void} [prepare] these rows are about to be drawn
 * @property {string} [role]
 */

const ROW_HEIGHT = 26;
const LEAST_COLUMN_WIDTH = 130;
let tablesMade = 0;

/** @template Row */
export class Table {
    /** @type {Row[]} */
    rows = [];
    cursor = 0;
    #id = `table-${tablesMade++}`;
    #head = el("div", { class: "row head", role: "row", "aria-rowindex": 1 });
    #body = el("div", { class: "body", role: "rowgroup" });
    #options;
    #sortBy;
    #isReversed = false;
    /** The row that the user went to, which new rows keep the cursor on. @type {Row | undefined} */
    #wanted;
    #drawnView = "";

    /** @param {TableOptions<Row>} options */
    constructor(options) {
        const { label, columns, role = "grid" } = options;
        const widths = columns.map(({ width }) => width ?? LEAST_COLUMN_WIDTH);
        const tracks = columns.map(({ width }) => (width ? `${width}px` : "minmax(0, 1fr)"));

        this.#options = options;
        this.#sortBy = options.sortBy ?? -1;
        this.element = el("div", { class: "table", role, tabindex: 0, "aria-label": label });
        this.element.append(this.#head, this.#body);
        this.element.style.setProperty("--tracks", tracks.join(" "));
        this.element.style.setProperty("--least-width", `${widths.reduce((a, b) => a + b)}px`);
        this.element.style.setProperty("--row-height", `${ROW_HEIGHT}px`);
        this.#head.append(...columns.map((column, index) => this.#heading(column, index)));
        this.element.addEventListener("scroll", () => this.#drawIfMoved());
        new ResizeObserver(() => this.#drawIfMoved()).observe(this.element);
        this.#listen();
    }

    #listen() {
        const page = () => Math.max(1, Math.floor(this.element.clientHeight / ROW_HEIGHT) - 2);
        const activate = () => this.rows.length && this.#options.activate?.(this.rows[this.cursor]);

        onKeys(this.element, {
            ArrowUp: () => this.moveTo(this.cursor - 1),
            ArrowDown: () => this.moveTo(this.cursor + 1),
            PageUp: () => this.moveTo(this.cursor - page()),
            PageDown: () => this.moveTo(this.cursor + page()),
            Home: () => this.moveTo(0),
            End: () => this.moveTo(Infinity),
            Enter: activate,
            " ": activate,
        });
        this.#body.addEventListener("click", (event) => {
            const top = this.#body.getBoundingClientRect().top;
            this.moveTo(Math.floor((event.clientY - top) / ROW_HEIGHT));
            activate();
        });
    }

    /**
     * @param {Column<Row>} column
     * @param {number} index
     */
    #heading({ title, key, isText }, index) {
        const sort = () => {
            this.#isReversed = this.#sortBy === index && !this.#isReversed;
            this.#sortBy = index;
            this.element.scrollTop = 0;
            this.setRows(this.rows);
        };
        const attributes = { class: isText ? "text" : "", role: "columnheader" };
        return el("div", attributes, key ? button(title, sort) : title);
    }

    /** @param {Row[]} rows */
    #sorted(rows) {
        const { key, isText = false } = this.#options.columns[this.#sortBy] ?? {};
        if (!key) return rows;

        const sign = isText === this.#isReversed ? -1 : 1;
        for (const heading of this.#head.children) heading.removeAttribute("aria-sort");
        this.#head.children[this.#sortBy].ariaSort = sign < 0 ? "descending" : "ascending";
        return sortedBy(rows, (row) => sign * key(row));
    }

    /** @param {Row[]} rows */
    setRows(rows) {
        this.rows = this.#sorted(rows);
        this.cursor = this.#wanted === undefined ? 0 : Math.max(0, this.rows.indexOf(this.#wanted));
        this.#body.style.height = `${Math.max(1, rows.length) * ROW_HEIGHT}px`;
        this.element.ariaRowCount = String(rows.length + 1);
        this.#draw();
        this.#options.follow?.(this.rows[this.cursor]);
    }

    /** Moves the cursor, and brings it into sight. @param {number} index */
    moveTo(index) {
        if (this.rows.length === 0) return;
        const { element } = this;

        this.cursor = Math.max(0, Math.min(index, this.rows.length - 1));
        this.#wanted = this.rows[this.cursor];
        const top = this.cursor * ROW_HEIGHT;
        const lowest = top + ROW_HEIGHT + this.#head.offsetHeight - element.clientHeight;
        element.scrollTop = Math.min(top, Math.max(element.scrollTop, lowest));
        this.#draw();
        this.#options.follow?.(this.#wanted);
    }

    /** All that the drawn rows depend on, of where the table is scrolled to and how large it is. */
    #view() {
        const { scrollTop, clientWidth, clientHeight } = this.element;
        return `${Math.floor(scrollTop / ROW_HEIGHT)} ${clientWidth} ${clientHeight}`;
    }

    /** The table's own scrolling is reported a frame late, when its rows may already be in use. */
    #drawIfMoved() {
        if (this.#view() !== this.#drawnView) this.#draw();
    }

    #draw() {
        const { scrollTop, clientHeight } = this.element;
        const first = Math.floor(scrollTop / ROW_HEIGHT);
        const rows = this.rows.slice(first, first + Math.ceil(clientHeight / ROW_HEIGHT) + 1);

        this.#drawnView = this.#view();
        this.#options.prepare?.(rows);
        fill(this.#body, ...rows.map((row, i) => this.#makeRow(row, first + i)));
        if (this.rows.length === 0)
            fill(this.#body, el("p", "", this.#options.empty ?? "Nothing in this selection."));
        this.element.setAttribute("aria-activedescendant", `${this.#id}-${this.cursor}`);
    }

    /**
     * @param {Row} row
     * @param {number} index
     */
    #makeRow(row, index) {
        const cells = this.#options.columns.map(({ cell, isText }) =>
            el("div", { class: isText ? "text" : "", role: "gridcell" }, cell(row)),
        );
        const attributes = {
            id: `${this.#id}-${index}`,
            class: index === this.cursor ? "row cursor" : "row",
            role: "row",
            "aria-rowindex": index + 2,
            ...this.#options.attributes?.(row),
        };
        const element = el("div", attributes, ...cells);
        element.style.top = `${index * ROW_HEIGHT}px`;
        return element;
    }
}
