// A table of amounts by name, such as page faults by mapping.
import { codeName, shareBar } from "./dom.js";
import { formatCount } from "./format.js";
import { Table } from "./table.js";
import { present, sumOf } from "./amounts.js";

/** @typedef {import("./table.js").Column<number>} TallyColumn */

export class Tally {
    /** @type {Float64Array} */
    #amounts = new Float64Array(0);
    #sum = 0;
    #table;

    /**
     * @param {object} options
     * @param {string} options.label
     * @param {string} options.unit the heading of the amounts
     * @param {string} options.kind the heading of the names
     * @param {string[]} options.names
     * @param {boolean} [options.isScale] the names have an order of their own
     * @param {TallyColumn[]} [options.more]
     */
    constructor({ label, unit, kind, names, isScale = false, more = [] }) {
        const amount = (/** @type {number} */ row) => this.#amounts[row];
        const nameOf = (/** @type {number} */ row) => names[row] ?? "[unknown]";

        this.#table = new Table({
            label,
            sortBy: isScale ? -1 : 2,
            columns: [
                {
                    title: kind,
                    isText: true,
                    cell: (row) => (isScale ? nameOf(row) : codeName(nameOf(row))),
                },
                { title: "Share", width: 96, cell: (row) => shareBar(amount(row), this.#sum) },
                {
                    title: unit,
                    width: 96,
                    key: isScale ? undefined : amount,
                    cell: (row) => formatCount(amount(row)),
                },
                ...more,
            ],
        });
        this.element = this.#table.element;
    }

    /**
     * @param {Float64Array} amounts one for each name, and perhaps one more for what has none
     * @param {number[]} rows
     */
    show(amounts, rows = present(amounts)) {
        this.#amounts = amounts;
        this.#sum = sumOf(amounts);
        this.#table.setRows(rows);
    }
}
