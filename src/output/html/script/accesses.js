// Sampled loads and stores: where they were served, how long they took, by whom and when.
import { highestOf, present, sumOf } from "./amounts.js";
import { el, fill, legend, remark } from "./dom.js";
import { counted, formatCount, formatTime } from "./format.js";
import { roundStep, timeAxis } from "./lanes.js";
import { Tally } from "./tally.js";
import { freshContext, repaintWith, styleValue } from "./theme.js";

/** @typedef {import("./slice.js").Slice} Slice */

/** In cycles. A band has its lower edge in it. */
const LATENCY_EDGES = [50, 100, 200, 500, 1000, 2000];
const LATENCY_TITLES = [0, ...LATENCY_EDGES].map((edge, band) =>
    band < LATENCY_EDGES.length ? `${edge} to ${LATENCY_EDGES[band] - 1}` : `${edge} or more`,
);
const USUAL_STEPS = 120;
const MOST_STEPS = 2000;

/** Counts, and the latencies of those that have one. */
class LatencySums {
    /** @param {number} size */
    constructor(size) {
        this.counts = new Float64Array(size);
        this.timed = new Float64Array(size);
        this.cycles = new Float64Array(size);
    }

    /**
     * @param {number} row -1 is the last
     * @param {number} latency
     */
    add(row, latency) {
        const at = row < 0 ? this.counts.length - 1 : row;
        this.counts[at]++;
        this.timed[at] += latency > 0 ? 1 : 0;
        this.cycles[at] += latency;
    }

    /** @param {number} row */
    meanOf(row) {
        return this.timed[row] && this.cycles[row] / this.timed[row];
    }
}

/** @param {Slice} slice */
function sumAccesses(slice) {
    const { facts, accesses, tree } = slice.profile;
    const sums = {
        levels: new LatencySums(facts.accessLevels.length),
        functions: new LatencySums(facts.functions.length + 1),
        mappings: new LatencySums(facts.mappings.length + 1),
        tlbs: new Float64Array(facts.accessTlbs.length),
        bands: new Float64Array(LATENCY_TITLES.length),
        stores: 0,
    };
    slice.eachEvent(accesses, (i) => {
        const latency = accesses.latency[i];
        let band = 0;
        while (latency >= LATENCY_EDGES[band]) band++;
        if (latency > 0) sums.bands[band]++;
        sums.levels.add(accesses.level[i], latency);
        sums.functions.add(tree.functionOf(accesses.node[i]), latency);
        sums.mappings.add(accesses.mapping[i], latency);
        sums.tlbs[accesses.tlb[i]]++;
        sums.stores += accesses.isStore[i];
    });
    return sums;
}

/** The quantum asked for, or a multiple of it if there would be too many. @param {Slice} slice */
function accessStep({ profile, from, to }) {
    const quantum = profile.facts.accessQuantumNs / 1000;
    if (quantum === 0) return roundStep((to - from) / USUAL_STEPS);
    return quantum * Math.ceil((to - from) / quantum / MOST_STEPS);
}

/**
 * Stacked bars, one for each step. Returns the height of the highest.
 * @param {HTMLCanvasElement} canvas
 * @param {Slice} slice
 */
function paintAccesses(canvas, slice) {
    const { facts, accesses } = slice.profile;
    const step = accessStep(slice);
    const first = Math.floor(slice.from / step);
    const steps = Math.ceil(slice.to / step) - first;
    const totals = new Float64Array(steps);
    const byLevel = facts.accessLevels.map(() => new Float64Array(steps));

    slice.eachEvent(accesses, (i) => {
        const at = Math.min(steps - 1, Math.floor(accesses.time[i] / step) - first);
        byLevel[accesses.level[i]][at]++;
        totals[at]++;
    });

    const context = freshContext(canvas);
    const highest = highestOf(totals);
    const perMoment = canvas.clientWidth / (slice.to - slice.from);
    const width = step * perMoment;
    const tops = new Float64Array(steps).fill(canvas.clientHeight);
    byLevel.forEach((counts, level) => {
        context.fillStyle = styleValue(`level-${level}`);
        for (const at of present(counts)) {
            const height = (counts[at] / highest) * canvas.clientHeight;
            const x = ((first + at) * step - slice.from) * perMoment;
            context.fillRect(x, (tops[at] -= height), width > 4 ? width - 1 : width, height);
        }
    });
    return highest;
}

export class AccessPanel {
    #slice;
    #sums;
    #tallies;
    #summary = remark("");
    #canvas = el("canvas", { class: "accesses", role: "img", "aria-label": "Accesses over time" });
    #caption = el("div");

    /** @param {Slice} slice */
    constructor(slice) {
        const { facts } = slice.profile;
        /** @type {(kind: string, names: string[], options?: object) => Tally} */
        const tally = (kind, names, options = { isScale: true }) =>
            new Tally({ label: `Accesses: ${kind}`, unit: "Accesses", kind, names, ...options });
        /** @type {(of: "levels" | "functions" | "mappings") => import("./tally.js").TallyColumn[]} */
        const latency = (of) => {
            const key = (/** @type {number} */ row) => this.#sums[of].meanOf(row);
            const cell = (/** @type {number} */ row) => (key(row) ? formatCount(key(row)) : "n/a");
            return [{ title: "Mean cycles", width: 112, key, cell }];
        };

        this.#slice = slice;
        this.#sums = sumAccesses(slice);
        this.#tallies = {
            levels: tally("Served by", facts.accessLevels, {
                isScale: true,
                more: latency("levels"),
            }),
            bands: tally("Latency in cycles", LATENCY_TITLES),
            functions: tally("Function", facts.functions, { more: latency("functions") }),
            mappings: tally("Mapping", facts.mappings, { more: latency("mappings") }),
            tlbs: tally("TLB", facts.accessTlbs),
        };
        const { levels, tlbs, bands, functions, mappings } = this.#tallies;
        const served = el("div", "stack", levels.element, tlbs.element);
        const tables = [el("div", "", served), bands.element, functions.element, mappings.element];
        this.element = el(
            "div",
            "",
            this.#summary,
            this.#canvas,
            this.#caption,
            el("div", "columns", ...tables),
        );
        repaintWith(this.#canvas, () => this.#paint());
    }

    #paint() {
        const slice = this.#slice;
        const titles = slice.profile.facts.accessLevels;
        const highest = paintAccesses(this.#canvas, slice);
        const levels = present(this.#sums.levels.counts);
        const step = formatTime(accessStep(slice) * 1000);

        fill(
            this.#caption,
            timeAxis(slice.from, slice.to, this.#canvas.clientWidth),
            el(
                "div",
                "caption",
                legend(levels.map((level) => [`var(--level-${level})`, titles[level]])),
                remark(`A bar is ${step}; the highest has ${formatCount(highest)}.`),
            ),
        );
    }

    /** @param {Slice} slice */
    show(slice) {
        const { accessSource, accessPeriod } = slice.profile.facts;
        const sums = sumAccesses(slice);
        const count = sumOf(sums.tlbs);
        const tallies = this.#tallies;

        this.#slice = slice;
        this.#sums = sums;
        this.#summary.textContent =
            `${counted(count - sums.stores, "load")} and ${counted(sums.stores, "store")}, ` +
            `sampled by ${accessSource} with a period of ${formatCount(accessPeriod)}. ` +
            `${formatCount(sumOf(sums.bands))} have a latency.`;
        tallies.levels.show(sums.levels.counts);
        tallies.bands.show(sums.bands, [...LATENCY_TITLES.keys()]);
        tallies.functions.show(sums.functions.counts);
        tallies.mappings.show(sums.mappings.counts);
        tallies.tlbs.show(sums.tlbs);
        this.#paint();
    }
}
