// The rows of the call tree, from the callers down or from the functions that ran up.
import { ranked } from "./amounts.js";

/**
 * @typedef {import("./tree.js").Weights} Weights
 *
 * @typedef {object} Figures what a row shows
 * @property {number} key tells it from its siblings
 * @property {number} fn
 * @property {boolean} isInline
 * @property {number} total
 * @property {number} self
 * @property {(() => Figures[]) | null} children the heaviest first
 */

/** A row. It outlives a selection, so that what was opened stays open. */
export class Branch {
    isOpen = false;
    /** @type {Map<number, Branch> | undefined} */
    #known;

    /**
     * @param {Branch | null} parent
     * @param {Figures} figures
     */
    constructor(parent, figures) {
        this.parent = parent;
        this.figures = figures;
        /** @type {number} */
        this.depth = parent ? parent.depth + 1 : -1;
    }

    children() {
        const known = (this.#known ??= new Map());
        return (this.figures.children?.() ?? []).map((figures) => {
            /** @type {Branch} */
            const branch = known.get(figures.key) ?? new Branch(this, figures);
            branch.figures = figures;
            known.set(figures.key, branch);
            return branch;
        });
    }

    /** Its descendants, as far as they are open. */
    rows() {
        const rows = [];
        const waiting = this.children().reverse();
        for (let branch; (branch = waiting.pop());) {
            rows.push(branch);
            if (branch.isOpen) for (const child of branch.children().reverse()) waiting.push(child);
        }
        return rows;
    }

    /** Opens the heaviest path from here, while it has `least`. @param {number} least */
    openHeaviest(least) {
        /** @type {Branch | undefined} */
        let branch = this;
        for (; branch && branch.figures.total >= least; branch = branch.children()[0])
            branch.isOpen = true;
    }
}

/**
 * @param {Weights} weights
 * @param {number} node
 * @returns {Figures}
 */
export function calleeFigures(weights, node = 0) {
    const { tree, total, self } = weights;
    const children = () =>
        weights
            .childrenOf(node)
            .sort((a, b) => total[b] - total[a])
            .map((child) => calleeFigures(weights, child));
    return {
        key: node,
        fn: tree.functionOf(node),
        isInline: tree.isInline(node),
        total: total[node],
        self: self[node],
        children: total[node] > self[node] ? children : null,
    };
}

/**
 * The callers of some nodes, merged by function.
 * @param {import("./tree.js").CallTree} tree
 * @param {{nodes: number[], counts: number[]}} callees with the samples that came through each
 * @returns {Figures[]}
 */
function callersFigures(tree, { nodes, counts }) {
    /** @type {Map<number, {nodes: number[], counts: number[], total: number}>} */
    const groups = new Map();

    nodes.forEach((callee, i) => {
        const node = tree.parent[callee];
        if (node === 0) return;
        let group = groups.get(tree.functionOf(node));
        if (!group)
            groups.set(tree.functionOf(node), (group = { nodes: [], counts: [], total: 0 }));
        group.nodes.push(node);
        group.counts.push(counts[i]);
        group.total += counts[i];
    });
    return Array.from(groups, ([fn, group]) => ({
        key: fn,
        fn,
        isInline: group.nodes.every((node) => tree.isInline(node)),
        total: group.total,
        self: 0,
        children: group.nodes.some((node) => tree.parent[node] !== 0)
            ? () => callersFigures(tree, group)
            : null,
    })).sort((a, b) => b.total - a.total);
}

/**
 * The root of the inverted tree. Its children are the functions that have samples of their own.
 * @param {Weights} weights
 * @returns {Figures}
 */
export function invertedFigures(weights) {
    const { tree, self, byFunction } = weights;
    // Each function's nodes, as a chain that ends in 0.
    const first = new Int32Array(tree.names.length);
    const next = new Int32Array(tree.size);
    const hasCaller = new Uint8Array(tree.names.length);
    const hasOwnFrame = new Uint8Array(tree.names.length);

    for (let node = tree.size - 1; node > 0; node--) {
        if (self[node] === 0) continue;
        const fn = tree.functionOf(node);
        next[node] = first[fn];
        first[fn] = node;
        if (tree.parent[node] !== 0) hasCaller[fn] = 1;
        if (!tree.isInline(node)) hasOwnFrame[fn] = 1;
    }

    const callersOf = (/** @type {number} */ fn) => {
        const nodes = [];
        for (let node = first[fn]; node !== 0; node = next[node]) nodes.push(node);
        return callersFigures(tree, { nodes, counts: nodes.map((node) => self[node]) });
    };
    const leaves = ranked(byFunction.self).map((fn) => ({
        key: fn,
        fn,
        isInline: !hasOwnFrame[fn],
        total: byFunction.self[fn],
        self: byFunction.self[fn],
        children: hasCaller[fn] ? () => callersOf(fn) : null,
    }));
    return { ...calleeFigures(weights), children: () => leaves };
}
