// The Memory tab: resident memory, page faults, and the accesses of accesses.js.
import { AccessPanel } from "./accesses.js";
import { el, factList, fill, notAvailable, remark, section } from "./dom.js";
import { formatBytes, formatCount } from "./format.js";
import { Tally } from "./tally.js";
import { highestOf, sumOf } from "./amounts.js";

/** @typedef {import("./slice.js").Slice} Slice */

/** @param {Slice} slice */
function residentFigures(slice) {
    const { facts, resident } = slice.profile;
    const values = slice.valuesOf(resident);
    const peak = facts.peakResidentBytes;
    const cause = facts.whyMissing.resident ?? "no reading was taken in this time";
    const isRead = values.length > 0;

    return [
        el(
            "div",
            "figures",
            factList([
                [slice.isTimed ? "Peak of the whole run" : "Peak", peak > 0 && formatBytes(peak)],
                isRead && ["Highest reading", formatBytes(highestOf(values))],
                isRead && ["Mean", formatBytes(sumOf(values) / values.length)],
                isRead && ["First", formatBytes(values[0])],
                isRead && ["Last", formatBytes(values[values.length - 1])],
            ]),
        ),
        !isRead && notAvailable(cause),
    ];
}

export class MemoryTab {
    #resident = el("div");
    #faultSum = remark("");
    #byFunction;
    #byMapping;
    #accesses;

    /** @param {Slice} slice */
    constructor(slice) {
        const { functions, mappings, whyMissing, accessSource } = slice.profile.facts;
        /** @type {(kind: string, names: string[]) => Tally} */
        const tally = (kind, names) =>
            new Tally({
                label: `Page faults by ${kind.toLowerCase()}`,
                unit: "Faults",
                kind,
                names,
            });

        this.#byFunction = tally("Function", functions);
        this.#byMapping = tally("Mapping", mappings);
        this.#accesses = whyMissing.accesses || !accessSource ? null : new AccessPanel(slice);

        const tables = el("div", "columns", this.#byFunction.element, this.#byMapping.element);
        const faults = whyMissing.faults
            ? [notAvailable(whyMissing.faults)]
            : [this.#faultSum, tables];
        const accesses =
            this.#accesses?.element ?? notAvailable(whyMissing.accesses ?? "none were sampled");
        this.element = el(
            "div",
            "cards",
            this.#resident,
            section("Page faults", false, ...faults),
            section("Memory accesses", false, accesses),
        );
    }

    /** @param {Slice} slice */
    show(slice) {
        const { facts, faults, tree } = slice.profile;
        const byFunction = new Float64Array(facts.functions.length + 1);
        const byMapping = new Float64Array(facts.mappings.length);
        const scope = slice.chosen !== null && "all threads";

        slice.eachSpan(faults, (i, count) => {
            const node = faults.node[i];
            byFunction[node === 0 ? facts.functions.length : tree.functionOf(node)] += count;
            byMapping[faults.kind[i]] += count;
        });
        fill(this.#resident, section("Resident memory", scope, ...residentFigures(slice)));
        fill(
            this.#faultSum,
            `${formatCount(sumOf(byMapping))} recorded`,
            facts.regions.length > 0 && " in the whole program, inside the regions or not",
            ".",
        );
        this.#byFunction.show(byFunction);
        this.#byMapping.show(byMapping);
        this.#accesses?.show(slice);
    }
}
