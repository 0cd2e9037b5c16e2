// A profile, as profile_page.c and facts.c wrote it. Moments are in microseconds since it began.
import { Picks } from "./data.js";
import { CallTree } from "./tree.js";

/**
 * @typedef {"stacks" | "kernel" | "states" | "wait_kinds" | "wait_stacks" | "thread_counters"
 *     | "resident" | "frequency" | "faults" | "accesses"} Part
 *
 * @typedef {object} Run
 * @property {string} command
 * @property {number} attachedPid or 0
 * @property {number | null} exitStatus
 * @property {number} startedAt
 * @property {number} durationNs
 * @property {{cpuModel: string?, kernel: string?, governor: string?, cpus: number,
 *     isVirtual: boolean}} machine
 * @property {string} event
 * @property {string} callgraph
 * @property {number} frequency
 * @property {number} sampleNs
 * @property {number} samples
 * @property {number} lostSamples
 * @property {number} lostRecords
 * @property {string[]} regions
 * @property {number} samplesOutside
 * @property {Record<Part, string | null>} whyMissing
 * @property {string[]} notes
 *
 * @typedef {object} Metric
 * @property {string} name
 * @property {string} title
 * @property {string} group
 * @property {string} help
 * @property {string | null} text
 * @property {boolean} isEstimated
 * @property {string} reason
 *
 * @typedef {object} Counts by name, without those that are missing
 * @property {Record<string, number>} counters
 * @property {Record<string, string>} metrics
 * @property {string[]} estimated
 *
 * @typedef {Counts & {group: number, pid: number, tid: number, beganNs: number,
 *     endedNs: number}} Thread
 *
 * @typedef {object} Findings
 * @property {string[]} functions in alphabetical order
 * @property {(string | null)[]} measureBeginnings
 * @property {string} measureEnding
 * @property {string[]} objects
 * @property {string[]} files
 * @property {string[]} mappings
 * @property {Record<string, string>} sourceLines by "file:line"
 * @property {Metric[]} metrics
 * @property {Thread[]} threads
 * @property {(Counts & {name: string})[]} groups of the threads with one name
 * @property {string | null} accessSource
 * @property {number} accessPeriod
 * @property {number} accessQuantumNs
 * @property {string[]} accessLevels
 * @property {string[]} accessTlbs
 * @property {string[]} observations
 * @property {number} readingIntervalNs
 * @property {number} peakResidentBytes
 *
 * @typedef {import("./data.js").Data} Data
 * @typedef {ReturnType<typeof readSpans>} Spans
 * @typedef {ReturnType<typeof readReadings>} Readings
 * @typedef {ReturnType<typeof readProfile>} Profile
 */

/**
 * @param {Data} data
 * @param {CallTree} tree
 * @param {number} threadCount
 */
function readSamples(data, tree, threadCount) {
    const time = data.amounts("sample.step");
    const thread = data.indexes("sample.thread");
    const node = data.indexes("sample.node");
    const spot = data.indexes("sample.spot");
    const last = new Float64Array(threadCount);
    const spots = new Picks(tree.names.length);
    const fn = new Int32Array(node.length);

    for (let i = 0; i < node.length; i++) fn[i] = tree.functionOf(node[i]);
    for (let i = 0; i < time.length; i++) {
        time[i] = last[thread[i]] += time[i];
        spot[i] = spots.resolve(fn[i], spot[i]);
    }
    return { time, thread, node, fn, spot };
}

/**
 * @param {Data} data
 * @param {string} table
 */
function readSpans(data, table) {
    return {
        began: data.moments(`${table}.step`),
        length: data.amounts(`${table}.length`),
        amount: data.amounts(`${table}.amount`),
        thread: data.indexes(`${table}.thread`),
        node: data.indexes(`${table}.node`),
        kind: data.indexes(`${table}.kind`),
    };
}

/**
 * @param {Data} data
 * @param {string} table
 */
function readReadings(data, table) {
    return { time: data.amounts(`${table}.time`), value: data.amounts(`${table}.value`) };
}

/** @param {Data} data */
export function readProfile(data) {
    /** @type {Run & Findings} */
    const facts = data.facts();
    const tree = new CallTree(data, facts.functions);

    return {
        facts,
        tree,
        duration: Math.max(1, facts.durationNs / 1000),
        functions: {
            object: data.optionalIndexes("function.object"),
            file: data.optionalIndexes("function.file"),
            line: data.indexes("function.line"),
        },
        spots: { file: data.optionalIndexes("spot.file"), line: data.indexes("spot.line") },
        samples: readSamples(data, tree, facts.threads.length),
        states: readSpans(data, "state"),
        faults: readSpans(data, "fault"),
        accesses: {
            time: data.moments("access.step"),
            thread: data.indexes("access.thread"),
            node: data.indexes("access.node"),
            mapping: data.optionalIndexes("access.mapping"),
            level: data.indexes("access.level"),
            tlb: data.indexes("access.tlb"),
            isStore: data.indexes("access.isStore"),
            latency: data.amounts("access.latency"),
        },
        resident: readReadings(data, "resident"),
        frequency: readReadings(data, "frequency"),
    };
}

/**
 * The path of the file that holds a function's code, or "".
 * @param {Profile} profile
 * @param {number} fn
 */
export function objectOf(profile, fn) {
    return profile.facts.objects[profile.functions.object[fn]] ?? "";
}

/**
 * The `fnstat -r` command that measures a function, or null.
 * @param {Profile} profile
 * @param {number} fn
 */
export function measureCommand({ facts }, fn) {
    const beginning = facts.measureBeginnings[fn];
    return beginning === null ? null : beginning + facts.measureEnding;
}
