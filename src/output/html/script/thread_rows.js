// A row of the thread selector or the Threads tab: one thread, or all with one name.
import { counted } from "./format.js";

/**
 * @typedef {object} ThreadRow
 * @property {number} index
 * @property {string} name
 * @property {number} nameRank
 * @property {string} label the thread's id, or how many there are
 * @property {number[]} threads
 * @property {import("./profile.js").Counts} counts
 *
 * @typedef {{list: ThreadRow[], indexOf: (thread: number) => number, isGrouped: boolean}} ThreadRows
 */

/**
 * @param {import("./profile.js").Profile} profile
 * @param {boolean} isGrouped
 * @returns {ThreadRows}
 */
export function threadRowsOf({ facts: { threads, groups } }, isGrouped) {
    const indexOf = (/** @type {number} */ thread) => (isGrouped ? threads[thread].group : thread);
    const list = (isGrouped ? groups : threads).map((counts, index) => {
        const nameRank = isGrouped ? index : threads[index].group;
        /** @type {ThreadRow} */
        const row = {
            index,
            name: groups[nameRank].name,
            nameRank,
            label: "",
            threads: [],
            counts,
        };
        return row;
    });

    threads.forEach((_, thread) => list[indexOf(thread)].threads.push(thread));
    for (const row of list)
        row.label = isGrouped
            ? counted(row.threads.length, "thread")
            : String(threads[row.index].tid);
    return { list, indexOf, isGrouped };
}

/**
 * @param {ThreadRows} threadRows
 * @param {import("./slice.js").Slice} slice
 */
export function samplesByRow({ list, indexOf }, slice) {
    const counts = new Float64Array(list.length);
    slice.samplesByThread.forEach((count, thread) => (counts[indexOf(thread)] += count));
    return counts;
}
