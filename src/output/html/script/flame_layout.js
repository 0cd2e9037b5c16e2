// Where the boxes of a flame graph go. The root is at the top, and siblings are in the order of
// their names, so that a box keeps its neighbours from one selection to the next.

/**
 * @typedef {object} Box
 * @property {number} node
 * @property {number} depth
 * @property {number} x
 * @property {number} width
 *
 * @typedef {object} FlameRow
 * @property {Box[]} boxes from left to right
 * @property {{x: number, width: number}[]} crumbs runs of boxes that are too narrow to draw
 */

const NARROWEST_BOX = 1.5;

/**
 * @param {import("./tree.js").Weights} weights
 * @param {number} zoom the node that fills the width, as do its ancestors
 * @param {number} width
 */
export function layOutFlame(weights, zoom, width) {
    const scale = width / weights.total[zoom];
    /** @type {FlameRow[]} */
    const rows = [0, ...weights.tree.stackOf(zoom).reverse()].map((node, depth) => ({
        boxes: [{ node, depth, x: 0, width }],
        crumbs: [],
    }));

    for (;;) {
        /** @type {FlameRow} */
        const row = { boxes: [], crumbs: [] };
        for (const parent of rows[rows.length - 1].boxes) addChildren(row, parent, weights, scale);
        if (row.boxes.length + row.crumbs.length === 0) return rows;
        rows.push(row);
    }
}

/**
 * @param {FlameRow} row
 * @param {Box} parent
 * @param {import("./tree.js").Weights} weights
 * @param {number} scale
 */
function addChildren(row, parent, weights, scale) {
    let { x } = parent;
    let crumb = null;

    for (const node of weights.childrenOf(parent.node)) {
        const width = weights.total[node] * scale;
        if (width >= NARROWEST_BOX) {
            row.boxes.push({ node, depth: parent.depth + 1, x, width });
            crumb = null;
        } else if (crumb) {
            crumb.width += width;
        } else {
            row.crumbs.push((crumb = { x, width }));
        }
        x += width;
    }
}
