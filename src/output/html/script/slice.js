// A slice: the part of a profile that is selected. It never changes, so its sums are kept.
import { firstFrom } from "./amounts.js";
import { Weights } from "./tree.js";

/**
 * @typedef {import("./profile.js").Profile} Profile
 *
 * @typedef {object} View what shows a slice
 * @property {HTMLElement} element
 * @property {(slice: Slice) => void} show
 */

export class Slice {
    /** @type {Weights | undefined} */
    #samples;

    /**
     * @param {Profile} profile
     * @param {number} from
     * @param {number} to not included, unless it is the end of the run
     * @param {Uint8Array | null} chosen 1 for each chosen thread; null is all of them
     */
    constructor(profile, from = 0, to = profile.duration, chosen = null) {
        this.profile = profile;
        this.from = from;
        this.to = to;
        this.chosen = chosen;
        this.before = to < profile.duration ? to : Infinity;
        this.isTimed = from > 0 || to < profile.duration;
    }

    /** Labels a view that no selection narrows, if there is one. */
    get wholeRunScope() {
        return (this.isTimed || this.chosen !== null) && "whole run";
    }

    /** @param {number} thread */
    has(thread) {
        return this.chosen === null || this.chosen[thread] === 1;
    }

    /** The indexes of the first that is in it, and of the first after it. @param {Float64Array} times */
    rangeOf(times) {
        return [firstFrom(times, this.from), firstFrom(times, this.before)];
    }

    /**
     * @param {{time: Float64Array, thread: Int32Array}} events samples or accesses
     * @param {(index: number) => void} visit
     */
    eachEvent({ time, thread }, visit) {
        const [first, last] = this.rangeOf(time);
        for (let i = first; i < last; i++) if (this.has(thread[i])) visit(i);
    }

    /**
     * A span that is partly inside gives that part of its amount.
     * @param {import("./profile.js").Spans} spans
     * @param {(index: number, amount: number) => void} visit
     */
    eachSpan({ began, length, amount, thread }, visit) {
        for (let i = 0; i < began.length && began[i] < this.before; i++) {
            if (!this.has(thread[i])) continue;
            const ended = began[i] + length[i];
            const overlap = Math.min(ended, this.before) - Math.max(began[i], this.from);
            if (overlap === length[i]) visit(i, amount[i]);
            else if (overlap > 0) visit(i, (amount[i] * overlap) / length[i]);
        }
    }

    /**
     * Counts its samples by one of their columns. This is most of what a selection costs.
     * @param {Int32Array} column
     * @param {number} size more than any number in the column
     */
    countSamples(column, size) {
        const { time, thread } = this.profile.samples;
        const [first, last] = this.rangeOf(time);
        const { chosen } = this;
        const counts = new Float64Array(size);

        if (chosen) for (let i = first; i < last; i++) counts[column[i]] += chosen[thread[i]];
        else for (let i = first; i < last; i++) counts[column[i]]++;
        return counts;
    }

    get samples() {
        const { tree, samples } = this.profile;
        return (this.#samples ??= new Weights(tree, this.countSamples(samples.node, tree.size)));
    }

    get samplesByThread() {
        const { facts, samples } = this.profile;
        return this.countSamples(samples.thread, facts.threads.length);
    }

    /**
     * @param {import("./profile.js").Spans} spans
     * @param {(index: number) => boolean} counts
     */
    weigh(spans, counts = () => true) {
        const self = new Float64Array(this.profile.tree.size);
        this.eachSpan(spans, (i, amount) => {
            if (counts(i)) self[spans.node[i]] += amount;
        });
        return new Weights(this.profile.tree, self);
    }

    /** The values that were read in it. @param {import("./profile.js").Readings} readings */
    valuesOf({ time, value }) {
        return value.subarray(...this.rangeOf(time));
    }
}
