// The Threads tab: where each thread's time went, and beside it one thread's waits and counts.
import { ranked, sumOf } from "./amounts.js";
import { samplesByRow } from "./thread_rows.js";
import { button, codeName, el, factList, fill, legend, notAvailable } from "./dom.js";
import { remark, section, shareBar } from "./dom.js";
import { counted, formatCount, formatTime } from "./format.js";
import { metricPanel } from "./metrics.js";
import { isWait, STATE, STATE_TITLES, stateBar, stateSummary, stateTimes } from "./states.js";
import { Table } from "./table.js";

/**
 * @typedef {import("./slice.js").Slice} Slice
 * @typedef {import("./thread_rows.js").ThreadRow} ThreadRow
 */

const MOST_WAIT_STACKS = 6;
/** So many frames of a stack are shown before it is opened. */
const FRAMES_IN_BRIEF = 4;

/**
 * @param {import("./tree.js").CallTree} tree
 * @param {number} node
 * @param {Node[]} figures
 */
function waitStack(tree, node, ...figures) {
    const names = node === 0 ? ["[no stack]"] : tree.stackOf(node).map((one) => tree.nameOf(one));
    const callers = names.slice(1, FRAMES_IN_BRIEF).map((name) => `← ${name}`);
    const brief = el("span", "code muted brief", callers.join(" "));
    const frames = el("ol", "code");
    const summary = el("summary", "", ...figures, codeName(names[0]), brief);
    const details = el("details", "", summary, frames);

    details.addEventListener("toggle", () => {
        if (!frames.firstChild) for (const name of names) frames.append(el("li", "", name));
    });
    return details;
}

/**
 * @param {Slice} slice
 * @param {(thread: number) => boolean} isMember
 */
function waitStacks(slice, isMember) {
    const { states, tree, facts } = slice.profile;
    const cause = facts.whyMissing.wait_stacks ?? facts.whyMissing.states;
    if (cause) return [notAvailable(cause)];

    const times = new Float64Array(tree.size);
    let sum = 0;
    slice.eachSpan(states, (i, ns) => {
        if (!isWait(states.kind[i]) || !isMember(states.thread[i])) return;
        times[states.node[i]] += ns;
        sum += ns;
    });
    const nodes = ranked(times);
    const rest = nodes.length - MOST_WAIT_STACKS;
    return [
        ...nodes.slice(0, MOST_WAIT_STACKS).map((node) => {
            const time = el("span", "time", formatTime(times[node]));
            return waitStack(tree, node, shareBar(times[node], sum), time);
        }),
        nodes.length === 0 && remark("It neither slept nor blocked."),
        rest > 0 && remark(`And ${counted(rest, "shorter one")}: see Waits in the flame graph.`),
    ];
}

/**
 * @param {import("./profile.js").Profile} profile
 * @param {import("./profile.js").Counts} counts
 */
function threadCounts({ facts }, { counters, metrics, estimated }) {
    const cause = facts.whyMissing.thread_counters;
    if (cause) return [notAvailable(cause)];

    const own = facts.metrics.map((whole) => {
        const text = metrics[whole.name] ?? null;
        const isEstimated = estimated.includes(whole.name);
        const isAlike = (text === null) === (whole.text === null);
        const reason = isAlike ? whole.reason : text ? "" : "not known for this thread";
        return { ...whole, text, isEstimated, reason };
    });
    const list = factList(
        Object.entries(counters).map(([name, count]) => {
            const text = /elapsed|-time$/.test(name) ? formatTime(count) : formatCount(count);
            return [name, (estimated.includes(name) ? "~" : "") + text];
        }),
    );
    return [metricPanel(own), el("div", "metrics", el("h3", "", "Counters"), list)];
}

export class ThreadsTab {
    #slice;
    #picker;
    #table;
    /** @type {Float64Array} */
    #samples = new Float64Array(0);
    /** @type {(row: number) => Float64Array} */
    #timesOf = () => new Float64Array(0);
    #longest = 0;
    #detail = el("aside", { "aria-label": "The thread" });

    /**
     * @param {Slice} slice
     * @param {import("./thread_picker.js").ThreadPicker} picker
     */
    constructor(slice, picker) {
        const { facts, states } = slice.profile;
        const kinds = [...new Set(states.kind)].sort();
        const key = facts.whyMissing.states
            ? notAvailable(facts.whyMissing.states)
            : legend(kinds.map((state) => [`var(--state-${state})`, STATE_TITLES[state]]));
        const columns = this.#columns(!facts.whyMissing.states);

        this.#slice = slice;
        this.#picker = picker;
        this.#table = new Table({
            label: "Threads",
            columns,
            sortBy: 2,
            follow: (row) => fill(this.#detail, ...(row ? this.#describe(row) : [])),
        });
        const tools = el("div", "tools", picker.groupBox(), key);
        this.element = el(
            "div",
            "split",
            el("div", "stack", tools, this.#table.element),
            this.#detail,
        );
    }

    /**
     * @param {boolean} hasStates
     * @returns {import("./table.js").Column<ThreadRow>[]}
     */
    #columns(hasStates) {
        const samples = (/** @type {ThreadRow} */ row) => this.#samples[row.index];
        /** @type {(title: string, counts: (state: number) => boolean) => import("./table.js").Column<ThreadRow>} */
        const time = (title, counts) => {
            const key = (/** @type {ThreadRow} */ { index }) =>
                this.#timesOf(index).reduce(
                    (sum, ns, state) => (counts(state) ? sum + ns : sum),
                    0,
                );
            return {
                title,
                width: 88,
                key,
                cell: (row) => (hasStates ? formatTime(key(row)) : "n/a"),
            };
        };
        return [
            {
                title: "Name",
                width: 140,
                isText: true,
                key: (row) => row.nameRank,
                cell: (row) => codeName(row.name),
            },
            { title: "Thread", width: 100, cell: (row) => row.label },
            {
                title: "Samples",
                width: 88,
                key: samples,
                cell: (row) => formatCount(samples(row)),
            },
            time("On CPU", (state) => state === STATE.onCpu),
            time("Runnable", (state) => state === STATE.runnable),
            time("Waiting", isWait),
            {
                title: "Where the time went",
                isText: true,
                cell: ({ index }) => stateBar(this.#timesOf(index), this.#longest),
            },
        ];
    }

    /** @param {Slice} slice */
    show(slice) {
        const { threadRows } = this.#picker;
        const { threads } = slice.profile.facts;
        const counts = (/** @type {number} */ thread) =>
            slice.has(thread) &&
            threads[thread].endedNs >= slice.from * 1000 &&
            threads[thread].beganNs < slice.before * 1000;
        const rows = threadRows.list.filter((row) => row.threads.some(counts));

        this.#slice = slice;
        this.#samples = samplesByRow(threadRows, slice);
        this.#timesOf = stateTimes(slice, threadRows.list.length, threadRows.indexOf);
        this.#longest = rows.reduce(
            (most, { index }) => Math.max(most, sumOf(this.#timesOf(index))),
            0,
        );
        this.#table.setRows(rows);
    }

    /** @param {ThreadRow} row */
    #describe(row) {
        const slice = this.#slice;
        const { facts } = slice.profile;
        const { indexOf, isGrouped } = this.#picker.threadRows;
        const { pid, tid, beganNs, endedNs } = facts.threads[row.threads[0]];
        const life = `from ${formatTime(beganNs)} to ${formatTime(endedNs)}`;
        const chosen = row.threads.filter((thread) => slice.has(thread)).length;
        const isPart = chosen < row.threads.length;
        const members = isPart ? `${formatCount(chosen)} of ${row.label}` : row.label;
        const scope =
            (slice.isTimed || isPart) && (isPart ? `whole run, all ${row.label}` : "whole run");
        const only = button(`Select only ${isGrouped ? "these threads" : "this thread"}`, () => {
            this.#picker.only([row]);
            this.#table.element.focus();
        });

        return [
            el("h2", "code name", row.name),
            remark(
                isGrouped ? `${members} of this name` : `Thread ${tid} of process ${pid}, ${life}`,
            ),
            !facts.whyMissing.states && stateSummary(this.#timesOf(row.index)),
            section(
                "Waited in",
                false,
                ...waitStacks(slice, (thread) => indexOf(thread) === row.index),
            ),
            section("Its own counts", scope, ...threadCounts(slice.profile, row.counts)),
            only,
        ];
    }
}
