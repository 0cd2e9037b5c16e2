// A crew is a row of the thread selector or the Threads tab: one thread, or all with one name.
import { counted } from "./format.js";

/**
 * @typedef {object} Crew
 * @property {number} index
 * @property {string} name
 * @property {number} nameRank
 * @property {string} label the thread's id, or how many there are
 * @property {number[]} threads
 * @property {import("./profile.js").Counts} counts
 *
 * @typedef {{list: Crew[], indexOf: (thread: number) => number, isGrouped: boolean}} Crews
 */

/**
 * @param {import("./profile.js").Profile} profile
 * @param {boolean} isGrouped
 * @returns {Crews}
 */
export function crewsOf({ facts: { threads, groups } }, isGrouped) {
    const indexOf = (/** @type {number} */ thread) => (isGrouped ? threads[thread].group : thread);
    const list = (isGrouped ? groups : threads).map((counts, index) => {
        const nameRank = isGrouped ? index : threads[index].group;
        /** @type {Crew} */
        const crew = {
            index,
            name: groups[nameRank].name,
            nameRank,
            label: "",
            threads: [],
            counts,
        };
        return crew;
    });

    threads.forEach((_, thread) => list[indexOf(thread)].threads.push(thread));
    for (const crew of list)
        crew.label = isGrouped
            ? counted(crew.threads.length, "thread")
            : String(threads[crew.index].tid);
    return { list, indexOf, isGrouped };
}

/**
 * @param {Crews} crews
 * @param {import("./slice.js").Slice} slice
 */
export function samplesByCrew({ list, indexOf }, slice) {
    const counts = new Float64Array(list.length);
    slice.samplesByThread.forEach((count, thread) => (counts[indexOf(thread)] += count));
    return counts;
}
