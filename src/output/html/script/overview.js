// The Overview tab.
import { commandBox, el, fill, notAvailable, section } from "./dom.js";
import { hotspotColumns } from "./hotspots.js";
import { metricPanel } from "./metrics.js";
import { measureCommand } from "./profile.js";
import { runFacts, sentenceList } from "./run.js";
import { stateSummary, stateTimes } from "./states.js";
import { Table } from "./table.js";
import { ranked } from "./amounts.js";

/** @typedef {import("./slice.js").Slice} Slice */

const TOP_HOTSPOTS = 8;

/** The notes, and the gaps that no view of their own explains. @param {import("./profile.js").Run} run */
function notesOf({ notes, whyMissing }) {
    const gaps = [
        ["No callers", whyMissing.stacks],
        ["No samples in the kernel", whyMissing.kernel],
        ["Sleep is not told from I/O", !whyMissing.states && whyMissing.wait_kinds],
    ];
    return [...notes, ...gaps.filter(([, cause]) => cause).map((gap) => gap.join(": "))];
}

export class OverviewTab {
    #slice;
    #table;
    #observations = el("div");
    #measure = el("div");
    #states = el("div");
    #right = el("div", "cards");

    /**
     * @param {Slice} slice
     * @param {(fn: number) => void} open shows a function among the hotspots
     */
    constructor(slice, open) {
        this.#slice = slice;
        const { self, selfTime, total, name, object } = hotspotColumns(() => this.#slice);
        this.#table = new Table({
            label: "Top hotspots",
            columns: [self, selfTime, total, name, object].map((one) => ({
                ...one,
                key: undefined,
            })),
            activate: open,
            empty: "No samples.",
        });
        const hotspots = section("Top hotspots", false, this.#table.element, this.#measure);
        const left = el("div", "cards", this.#observations, hotspots, this.#states);
        this.element = el("div", "columns overview", left, this.#right);
    }

    /** @param {Slice} slice */
    show(slice) {
        const { profile, wholeRunScope: scope } = slice;
        const { facts } = profile;
        const { observations, whyMissing } = facts;
        const top = ranked(slice.samples.byFunction.self).slice(0, TOP_HOTSPOTS);
        const command = top.map((fn) => measureCommand(profile, fn)).find(Boolean);
        const notes = notesOf(facts);
        const states = whyMissing.states
            ? notAvailable(whyMissing.states)
            : stateSummary(stateTimes(slice, 1, () => 0)(0));

        this.#slice = slice;
        fill(
            this.#observations,
            observations.length > 0 && section("Observations", scope, sentenceList(observations)),
        );
        this.#table.setRows(top);
        fill(
            this.#measure,
            command && el("h3", "", "Measure it exactly"),
            command && commandBox(command),
        );
        fill(
            this.#states,
            section("Where the threads' time went", false, states),
            notes.length > 0 && section("Notes", false, sentenceList(notes)),
        );
        fill(
            this.#right,
            section("Metrics", scope, metricPanel(facts.metrics)),
            section("The run", scope, runFacts(facts)),
        );
    }
}
