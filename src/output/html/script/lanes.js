// What the timeline draws: utilisation, readings and the axis.
import { firstFrom, highestOf, sumOf } from "./amounts.js";
import { el } from "./dom.js";
import { formatBytes, formatFrequency } from "./format.js";
import { Slice } from "./slice.js";
import { STATE, stateTimes } from "./states.js";
import { freshContext, styleValue } from "./theme.js";

/**
 * @typedef {import("./profile.js").Profile} Profile
 *
 * @typedef {object} Lane
 * @property {string} title
 * @property {string | null} whyMissing
 * @property {(canvas: HTMLCanvasElement, slice: Slice) => string} paint the whole run, for the
 *     slice's threads; returns what the top of the scale is
 * @property {(slice: Slice) => string} summarise
 * @property {(moment: number) => string} valueAt
 */

const PIXELS_A_STEP = 3;
/** With fewer samples in a step, a busy core would seem to flicker. */
const LEAST_SAMPLES_A_STEP = 10;

/** The least of 1, 2 or 5 times a power of ten that is enough. @param {number} least */
export function roundStep(least) {
    const power = 10 ** Math.floor(Math.log10(least));
    return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/**
 * @param {number} from
 * @param {number} to
 * @param {number} width
 */
export function timeAxis(from, to, width) {
    const step = roundStep(((to - from) * 90) / Math.max(width, 90));
    const [unit, size] = to >= 1e6 ? ["s", 1e6] : ["ms", 1e3];
    const axis = el("div", { class: "axis", "aria-hidden": "true" });

    for (let tick = Math.ceil(from / step); tick * step < to; tick++) {
        const label = el("span", "", `${Number(((tick * step) / size).toPrecision(9))} ${unit}`);
        label.style.left = `${(100 * (tick * step - from)) / (to - from)}%`;
        axis.append(label);
    }
    return axis;
}

/**
 * The mean number of threads in a state, in each of `steps` equal parts of the run.
 * @param {Slice} slice
 * @param {number} state
 * @param {number} steps
 */
function threadsIn(slice, state, steps) {
    const { states, duration } = slice.profile;
    const step = duration / steps;
    const means = new Float64Array(steps);
    const changes = new Float64Array(steps); // to the rate of the spans that cover whole steps

    slice.eachSpan(states, (i, ns) => {
        if (states.kind[i] !== state) return;
        const [began, ended] = [
            states.began[i] / step,
            (states.began[i] + states.length[i]) / step,
        ];
        const [first, last] = [Math.min(steps - 1, began | 0), Math.min(steps - 1, ended | 0)];
        if (first === last) {
            means[first] += ns / 1000 / step;
            return;
        }
        const rate = ns / 1000 / states.length[i];
        means[first] += rate * (first + 1 - began);
        means[last] += rate * (ended - last);
        changes[first + 1] += rate;
        changes[last] -= rate;
    });
    let rate = 0;
    return means.map((mean, at) => Math.max(0, mean + (rate += changes[at])));
}

/**
 * The cores that the samples stand for, likewise.
 * @param {Slice} slice
 * @param {number} mostSteps
 */
function coresSampled(slice, mostSteps) {
    const { samples, duration, facts } = slice.profile;
    const sample = facts.sampleNs / 1000;
    const steps = Math.max(
        1,
        Math.min(mostSteps, Math.floor(duration / sample / LEAST_SAMPLES_A_STEP)),
    );
    const cores = new Float64Array(steps);

    slice.eachEvent(samples, (i) => {
        const at = Math.min(steps - 1, Math.floor((samples.time[i] * steps) / duration));
        cores[at] += (sample * steps) / duration;
    });
    return cores;
}

/**
 * From the threads' states if they are known. A step whose records were mostly lost is NaN.
 * @param {Slice} slice
 * @param {number} steps
 */
function coresBusy(slice, steps) {
    if (slice.profile.facts.whyMissing.states) return coresSampled(slice, steps);
    const unknown = threadsIn(slice, STATE.unknown, steps);
    return threadsIn(slice, STATE.onCpu, steps).map((cores, at) =>
        unknown[at] > 0.5 ? NaN : cores,
    );
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {[colour: string, values: Float64Array][]} layers
 * @param {number} top
 */
function paintSteps(canvas, layers, top) {
    const context = freshContext(canvas);
    const { clientWidth: width, clientHeight: height } = canvas;

    for (const [colour, values] of layers) {
        const xOf = (/** @type {number} */ at) => Math.round((at * width) / values.length);
        context.fillStyle = styleValue(colour);
        values.forEach((value, at) => {
            // Idle is a thin line, and so is told from blank.
            const size = Math.max(1, (value / top) * height);
            if (value >= 0) context.fillRect(xOf(at), height - size, xOf(at + 1) - xOf(at), size);
        });
    }
}

/** @param {number} cores */
function formatCores(cores) {
    return Number.isNaN(cores) ? "no reading" : `${cores.toFixed(2)} cores`;
}

/**
 * @param {Profile} profile
 * @returns {Lane}
 */
export function utilisationLane(profile) {
    const { facts, duration } = profile;
    const isSampled = facts.whyMissing.states !== null;
    /** @type {Float64Array} */
    let all = new Float64Array(0);
    let shown = all;

    return {
        title: isSampled ? "Sampled CPU" : "Utilisation",
        whyMissing: null,
        paint(canvas, { chosen }) {
            const steps = Math.ceil(canvas.clientWidth / PIXELS_A_STEP);
            const own = new Slice(profile, 0, duration, chosen);
            if (all.length !== steps) all = coresBusy(new Slice(profile), steps);
            const top = Math.max(1, Math.ceil(highestOf(all) - 0.1));
            const hasRegions = facts.regions.length > 0 && !isSampled;

            shown = chosen ? coresBusy(own, steps) : all;
            const front = hasRegions ? coresSampled(own, steps) : shown;
            paintSteps(
                canvas,
                [
                    ["lane-faint", hasRegions ? shown : all],
                    ["state-0", front],
                ],
                top,
            );
            return `${top} ${top === 1 ? "core" : "cores"}${hasRegions ? "; pale is outside the regions" : ""}`;
        },
        summarise(slice) {
            const times = stateTimes(slice, 1, () => 0)(0);
            const ns = isSampled
                ? sumOf(slice.samplesByThread) * facts.sampleNs
                : times[STATE.onCpu];
            const bound = times[STATE.unknown] > 0 ? "≥" : "";
            return `mean ${bound}${formatCores(ns / 1000 / (slice.to - slice.from))}`;
        },
        valueAt: (moment) =>
            formatCores(
                shown[Math.min(shown.length - 1, Math.floor((moment / duration) * shown.length))],
            ),
    };
}

/**
 * A line for each run of readings that has no gap in it.
 * @param {HTMLCanvasElement} canvas
 * @param {Profile} profile
 * @param {import("./profile.js").Readings} readings
 * @param {string} colour
 */
function paintReadings(canvas, { duration, facts }, { time, value }, colour) {
    const context = freshContext(canvas);
    const { clientWidth: width, clientHeight: height } = canvas;
    const top = highestOf(value) || 1;
    const xOf = (/** @type {number} */ i) => (time[i] / duration) * width;
    const yOf = (/** @type {number} */ i) => height - (value[i] / top) * (height - 2);
    const longestGap = (2 * facts.readingIntervalNs) / 1000;

    context.fillStyle = context.strokeStyle = styleValue(colour);
    context.lineWidth = 1.5;
    context.lineCap = context.lineJoin = "round";
    for (let first = 0, last = 0; first < time.length; first = ++last) {
        context.beginPath();
        context.moveTo(xOf(first) - 0.1, yOf(first)); // so that a lone reading is a dot
        context.lineTo(xOf(first), yOf(first));
        while (time[last + 1] - time[last] <= longestGap) context.lineTo(xOf(++last), yOf(last));
        context.globalAlpha = 1;
        context.stroke();
        context.lineTo(xOf(last), height);
        context.lineTo(xOf(first), height);
        context.globalAlpha = 0.2;
        context.fill();
    }
    return top;
}

/**
 * @param {Profile} profile
 * @param {"resident" | "frequency"} part
 * @returns {Lane}
 */
export function readingLane(profile, part) {
    const readings = profile[part];
    const { time, value } = readings;
    const isMemory = part === "resident";
    const format = isMemory ? formatBytes : formatFrequency;

    return {
        title: isMemory ? "Resident" : "Frequency",
        whyMissing: profile.facts.whyMissing[part] ?? (time.length ? null : "no reading was taken"),
        paint: (canvas, { chosen }) =>
            format(paintReadings(canvas, profile, readings, `lane-${part}`)) +
            (chosen ? "; all threads" : ""),
        summarise(slice) {
            const values = slice.valuesOf(readings);
            if (values.length === 0) return "no reading";
            return isMemory
                ? `up to ${format(highestOf(values))}`
                : `mean ${format(sumOf(values) / values.length)}`;
        },
        valueAt(moment) {
            const after = Math.min(firstFrom(time, moment), time.length - 1);
            const nearest = moment - time[after - 1] < time[after] - moment ? after - 1 : after;
            const isNear =
                Math.abs(time[nearest] - moment) * 1000 <= profile.facts.readingIntervalNs;
            return isNear ? format(value[nearest]) : "no reading";
        },
    };
}
