// How a run was made, and what to know before trusting it. Both kinds of page show these.
import { el, factList } from "./dom.js";
import { counted, formatShare, formatTime, shorten } from "./format.js";
import { themeButton } from "./theme.js";

/** @typedef {import("./profile.js").Run} Run */

/** @param {Run} run */
export function runTitle({ command, attachedPid }) {
    return [attachedPid && `process ${attachedPid}`, command].filter(Boolean).join(": ");
}

/**
 * @param {string} title
 * @param {Node | string} summary
 */
export function pageHeader(title, summary) {
    document.title = `${shorten(title, 80)} · fnstat`;
    return el(
        "header",
        "",
        el("span", "brand", "fnstat"),
        el("h1", { class: "code", title }, title),
        el("span", "muted", summary),
        themeButton(),
    );
}

/** @param {Run} run */
export function runFacts(run) {
    const { machine } = run;
    const started = new Date(run.startedAt * 1000);
    const date = Number.isNaN(started.getTime()) ? "" : started.toISOString();
    const traits = [
        machine.cpuModel,
        machine.cpus && counted(machine.cpus, "CPU"),
        machine.isVirtual && "virtual",
        machine.governor && `${machine.governor} governor`,
    ];
    return factList([
        ["Command", el("span", "code name", runTitle(run))],
        ["Started", date.replace("T", " ").replace(/\.\d+Z/, " UTC")],
        ["Duration", formatTime(run.durationNs)],
        ["Exit status", String(run.exitStatus ?? "left running")],
        ["Samples", `${counted(run.samples, "sample")} of ${run.event} at ${run.frequency} Hz`],
        [
            "Lost",
            `${counted(run.lostSamples, "sample")}, ${counted(run.lostRecords, "other record")}`,
        ],
        ["Call graph", run.callgraph],
        ["Machine", traits.filter(Boolean).join(", ")],
        ["Kernel", machine.kernel],
    ]);
}

/** What changes the meaning of every view. @param {Run} run */
export function runWarnings(run) {
    const kept = run.samples + run.samplesOutside;
    const lost = run.lostSamples;
    return [
        run.regions.length > 0 &&
            `Only samples inside ${run.regions.join(", ")} were kept: ` +
                `${counted(run.samples, "sample")}, ${formatShare(run.samples, kept)} of all. ` +
                "Metrics, thread states, page faults and readings are the whole program's.",
        lost > 0 &&
            `Lost: ${counted(lost, "sample")}, ${formatShare(lost, kept + lost)} of all. ` +
                "Times from samples are too low by that much.",
    ].flatMap((text) => (text ? [text] : []));
}

/** @param {string} text */
export function warning(text) {
    return el("p", { class: "warning", role: "note" }, text);
}

/** @param {string[]} sentences */
export function sentenceList(sentences) {
    const list = el("ul", "sentences");
    for (const sentence of sentences) list.append(el("li", "", sentence));
    return list;
}
