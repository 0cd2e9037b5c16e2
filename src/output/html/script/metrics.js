// Metrics. fnstat has worked them out; those that lack the same thing share one line.
import { el, factList, remark } from "./dom.js";

/** @typedef {import("./profile.js").Metric} Metric */

/**
 * @param {Metric[]} metrics
 * @param {(metric: Metric) => string} keyOf
 */
function metricsBy(metrics, keyOf) {
    /** @type {Map<string, Metric[]>} */
    const groups = new Map();
    for (const metric of metrics)
        groups.set(keyOf(metric), [...(groups.get(keyOf(metric)) ?? []), metric]);
    return [...groups];
}

/** @param {Metric} metric */
function metricValue({ text, isEstimated, help }) {
    return el("span", { title: help }, `${isEstimated ? "~" : ""}${text}`);
}

/**
 * @param {string} mark
 * @param {Metric[]} metrics
 */
function metricCauses(mark, metrics) {
    return metricsBy(metrics, ({ reason }) => reason).map(([reason, alike]) => {
        const titles = remark(alike.map(({ title }) => title).join(", "));
        return el("div", "cause", el("b", "", mark), reason && `: ${reason}`, titles);
    });
}

/** @param {Metric[]} metrics */
export function metricPanel(metrics) {
    const known = metrics.filter(({ text }) => text !== null);
    const missing = metrics.filter(({ text }) => text === null);
    const explained = known.filter(({ isEstimated, reason }) => isEstimated && reason);
    const groups = metricsBy(known, ({ group }) => group).map(([group, members]) => {
        const list = factList(members.map((metric) => [metric.title, metricValue(metric)]));
        return el("div", "", el("h3", "", group), list);
    });
    return el(
        "div",
        "metrics",
        el("div", "groups", ...groups),
        ...metricCauses("~", explained),
        ...metricCauses("n/a", missing),
    );
}
