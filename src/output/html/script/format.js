// Numbers and names, for people.

const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @param {number} count */
export function formatCount(count) {
    return count > 0 && count < 0.5 ? "<1" : GROUPED.format(count);
}

/**
 * @param {number} count
 * @param {string} noun
 * @param {string} plural
 */
export function counted(count, noun, plural = `${noun}s`) {
    return `${formatCount(count)} ${Math.round(count) === 1 ? noun : plural}`;
}

/**
 * Three digits, in the largest unit that leaves one before the point.
 * @param {number} value
 * @param {number} step
 * @param {string[]} units
 */
function inUnits(value, step, units) {
    let unit = 0;
    for (; value >= step - 0.5 && unit < units.length - 1; unit++) value /= step;
    const decimals = unit === 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    return `${value.toFixed(decimals)} ${units[unit]}`;
}

/** @param {number} ns */
export function formatTime(ns) {
    return ns === 0 ? "0" : inUnits(ns, 1000, ["ns", "µs", "ms", "s"]);
}

/** @param {number} bytes */
export function formatBytes(bytes) {
    return inUnits(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
}

/** @param {number} khz */
export function formatFrequency(khz) {
    return inUnits(khz, 1000, ["kHz", "MHz", "GHz"]);
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole) {
    if (whole === 0) return "n/a";
    const percent = (100 * part) / whole;
    return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

/** @param {string} path */
export function fileName(path) {
    return path.slice(path.lastIndexOf("/") + 1);
}

/** A library's name has no need of its version. @param {string} path */
export function objectName(path) {
    return fileName(path).replace(/\.so(\.\d+)*$/, "");
}

/**
 * @param {string} text
 * @param {number} length
 */
export function shorten(text, length) {
    return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}

/**
 * Marks the names that hold the text. Case matters only if the text has a capital.
 * @param {string[]} names
 * @param {string} text
 */
export function matchNames(names, text) {
    const flags = text === text.toLowerCase() ? "i" : "";
    const pattern = new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), flags);
    return names.map((name) => pattern.test(name));
}
