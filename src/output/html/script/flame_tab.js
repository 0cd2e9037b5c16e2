// The Flame graph tab: time on the CPU, waits or page faults, coloured by the file of the code.
import { choice, el, fill, legend, remark } from "./dom.js";
import { Flame } from "./flame.js";
import { counted, objectName, formatShare, formatTime } from "./format.js";
import { objectOf } from "./profile.js";
import { Slice } from "./slice.js";
import { isWait } from "./states.js";
import { isDark } from "./theme.js";
import { ranked } from "./amounts.js";

/**
 * @typedef {import("./profile.js").Profile} Profile
 *
 * @typedef {object} Measure
 * @property {string} title
 * @property {(slice: Slice) => import("./tree.js").Weights} weigh
 * @property {(amount: number) => string} format
 * @property {string | null} whyMissing
 * @property {string | null} caveat
 */

const OBJECT_HUES = [55, 245, 145, 305, 100, 195];
const KERNEL_HUE = 15;

/**
 * @param {Profile} profile
 * @returns {Measure[]}
 */
function measuresOf({ facts, states, faults }) {
    const { whyMissing } = facts;
    const isWholeProgram = facts.regions.length > 0 ? " They are the whole program's." : "";
    return [
        {
            title: "On CPU",
            weigh: (slice) => slice.samples,
            format: (count) =>
                `${formatTime(count * facts.sampleNs)} (${counted(count, "sample")})`,
            whyMissing: null,
            caveat: whyMissing.stacks && `No callers: ${whyMissing.stacks}`,
        },
        {
            title: "Waits",
            weigh: (slice) => slice.weigh(states, (i) => isWait(states.kind[i])),
            format: formatTime,
            whyMissing: whyMissing.wait_stacks ?? whyMissing.states,
            caveat: null,
        },
        {
            title: "Page faults",
            weigh: (slice) => slice.weigh(faults),
            format: (count) => counted(count, "fault"),
            whyMissing: whyMissing.faults,
            caveat: `Faults are recorded without their callers.${isWholeProgram}`,
        },
    ];
}

/**
 * @param {number | undefined} hue none is grey
 * @param {number} shade from 0 to 4, to tell neighbours apart
 * @param {boolean} isInline
 */
function frameColour(hue, shade, isInline) {
    const chroma = (isInline ? 0.055 : 0.1) * (hue === undefined ? 0.1 : 1);
    const lightness = isDark() ? (isInline ? 39 : 49) : isInline ? 89 : 80;
    return `oklch(${lightness + shade}% ${chroma} ${hue ?? 260})`;
}

/** The busiest files of the whole run get a hue each. @param {Profile} profile */
function objectHues(profile) {
    const { object } = profile.functions;
    const { objects } = profile.facts;
    const samples = new Float64Array(objects.length).fill(0.5);

    new Slice(profile).samples.byFunction.self.forEach((count, fn) => {
        if (object[fn] >= 0) samples[object[fn]] += count;
    });
    const busiest = ranked(samples).slice(0, OBJECT_HUES.length);
    return new Map(busiest.map((index, rank) => [objects[index], OBJECT_HUES[rank]]));
}

export class FlameTab {
    #measure;
    #slice;
    #hues;
    #key = el("div", "caption");
    #caveat = remark("");

    /** @param {Slice} slice */
    constructor(slice) {
        const measures = measuresOf(slice.profile);
        const titles = measures.map(({ title }) => title);

        this.#slice = slice;
        this.#measure = measures[0];
        this.#hues = objectHues(slice.profile);
        this.flame = new Flame(
            choice("What the widths are", titles, (index) => {
                this.#measure = measures[index];
                this.show(this.#slice);
            }),
        );
        this.element = el("div", "stack", this.flame.element, this.#key);
        this.#drawKey();
        addEventListener("theme", () => this.#drawKey());
    }

    #drawKey() {
        /** @type {[string, string][]} */
        const entries = [...this.#hues].map(([path, hue]) => [
            frameColour(hue, 2, false),
            objectName(path),
        ]);
        if (this.#slice.profile.facts.functions.includes("[kernel]"))
            entries.push([frameColour(KERNEL_HUE, 2, false), "kernel"]);
        if (this.#slice.profile.facts.objects.length > this.#hues.size)
            entries.push([frameColour(undefined, 2, false), "others"]);
        entries.push([frameColour(OBJECT_HUES[0], 2, true), "› inlined"]);
        fill(this.#key, legend(entries), this.#caveat);
    }

    /** @param {number} node */
    #colourOf(node) {
        const { profile } = this.#slice;
        const { tree } = profile;
        const fn = tree.functionOf(node);
        const isKernel = tree.nameOf(node) === "[kernel]";
        const hue = isKernel ? KERNEL_HUE : this.#hues.get(objectOf(profile, fn));
        return frameColour(hue, (Math.abs(fn) * 3) % 5, tree.isInline(node));
    }

    /** @param {Slice} slice */
    show(slice) {
        const { profile } = slice;
        const { weigh, format, whyMissing, caveat } = this.#measure;
        const weights = weigh(slice);
        const { total, self, sum, stackless, tree } = weights;
        const amount = (/** @type {number} */ part) => `${formatShare(part, sum)}, ${format(part)}`;
        const leftOut = stackless > 0 && `Not drawn, for want of a stack: ${format(stackless)}.`;

        this.#slice = slice;
        fill(this.#caveat, !whyMissing && [leftOut, caveat].filter(Boolean).join(" "));
        this.flame.show({
            weights,
            empty: whyMissing ? `n/a: ${whyMissing}` : "Nothing in this selection.",
            palette: () => (node) => [[this.#colourOf(node), 1]],
            describe: (node) =>
                [
                    amount(total[node]),
                    node > 0 && `self ${formatShare(self[node], sum)}`,
                    tree.isInline(node) && "inlined",
                    objectName(objectOf(profile, tree.functionOf(node))),
                ]
                    .filter(Boolean)
                    .join(" · "),
            describeMatches: (marks) => amount(weights.sumMatching(marks)),
        });
    }
}
