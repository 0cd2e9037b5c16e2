// Where threads' time went.
import { el, legend } from "./dom.js";
import { formatShare, formatTime } from "./format.js";
import { present, sumOf } from "./amounts.js";

/** @typedef {import("./slice.js").Slice} Slice */

/** As in enum thread_state. */
export const STATE = { onCpu: 0, runnable: 1, asleep: 2, blocked: 3, waiting: 4, unknown: 5 };
export const STATE_TITLES = [
    "On CPU",
    "Runnable",
    "Asleep",
    "Blocked on I/O",
    "Waiting",
    "Unknown",
];

/** @param {number} state */
export function isWait(state) {
    return state >= STATE.asleep && state <= STATE.waiting;
}

/**
 * The nanoseconds in each state, for each row.
 * @param {Slice} slice
 * @param {number} rowCount
 * @param {(thread: number) => number} rowOf
 */
export function stateTimes(slice, rowCount, rowOf) {
    const { states } = slice.profile;
    const width = STATE_TITLES.length;
    const times = new Float64Array(rowCount * width);

    slice.eachSpan(states, (i, ns) => {
        times[rowOf(states.thread[i]) * width + states.kind[i]] += ns;
    });
    return (/** @type {number} */ row) => times.subarray(row * width, (row + 1) * width);
}

/** @param {Float64Array} times */
function stateTexts(times) {
    const sum = sumOf(times);
    return present(times).map(
        (state) =>
            `${STATE_TITLES[state]} ${formatTime(times[state])} (${formatShare(times[state], sum)})`,
    );
}

/**
 * @param {Float64Array} times
 * @param {number} full the time that would fill it
 */
export function stateBar(times, full = sumOf(times)) {
    const text = stateTexts(times).join(", ");
    const parts = present(times).map((state) => {
        const part = el("i");
        part.style.width = `${(100 * times[state]) / full}%`;
        part.style.background = `var(--state-${state})`;
        return part;
    });
    return el("span", { class: "states", role: "img", title: text, "aria-label": text }, ...parts);
}

/** The bar, with its figures. @param {Float64Array} times */
export function stateSummary(times) {
    const texts = stateTexts(times);
    const key = legend(present(times).map((state, i) => [`var(--state-${state})`, texts[i]]));
    return el("div", "state-summary", stateBar(times), key);
}
