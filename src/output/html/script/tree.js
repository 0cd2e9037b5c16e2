// The call tree that tree_columns.c wrote, and sums over it. Nodes are in depth-first order, so
// a node's descendants are those between it and its `end`. Node 0 stands above the roots.
import { Picks } from "./data.js";

export class CallTree {
    /**
     * @param {import("./data.js").Data} data
     * @param {string[]} names of the functions
     */
    constructor(data, names) {
        const rises = data.indexes("node.rise");
        const places = data.indexes("node.callee");
        const labels = data.indexes("callee.label");
        const size = rises.length + 1;
        const parent = new Int32Array(size);
        const label = new Int32Array(size);
        const end = new Int32Array(size).fill(size);
        const callees = new Picks(2 * names.length + 2);

        label[0] = -2;
        for (let node = 1; node < size; node++) {
            let above = node - 1;
            for (let rise = rises[node - 1]; rise > 0; rise--, above = parent[above])
                end[above] = node;
            parent[node] = above;
            label[node] = labels[callees.resolve(label[above] + 2, places[node - 1])];
        }
        this.names = names;
        this.size = size;
        this.parent = parent;
        this.label = label;
        this.end = end;
    }

    /** -1 for node 0. @param {number} node */
    functionOf(node) {
        return this.label[node] >> 1;
    }

    /** @param {number} node */
    isInline(node) {
        return (this.label[node] & 1) === 1;
    }

    /** @param {number} node */
    nameOf(node) {
        return node === 0 ? "all" : this.names[this.functionOf(node)];
    }

    /** From the node up to its root. @param {number} node */
    stackOf(node) {
        const stack = [];
        for (; node !== 0; node = this.parent[node]) stack.push(node);
        return stack;
    }
}

/** So much of something in each node: samples, time or faults. */
export class Weights {
    /** @type {{self: Float64Array, total: Float64Array} | undefined} */
    #byFunction;

    /**
     * @param {CallTree} tree
     * @param {Float64Array} self what node 0 has in it has no stack, and is in no total
     */
    constructor(tree, self) {
        const { parent } = tree;
        const total = self.slice();

        this.stackless = self[0];
        total[0] = self[0] = 0;
        for (let node = tree.size - 1; node > 0; node--) total[parent[node]] += total[node];
        this.tree = tree;
        this.self = self;
        this.total = total;
        this.sum = total[0];
    }

    /** A recursive function has each stack in its total once. */
    get byFunction() {
        return (this.#byFunction ??= this.#sumByFunction());
    }

    #sumByFunction() {
        const { label, end, size, names } = this.tree;
        const { self: nodeSelf, total: nodeTotal } = this;
        const self = new Float64Array(names.length);
        const total = new Float64Array(names.length);
        const countedUntil = new Int32Array(names.length);

        for (let node = 1; node < size; node++) {
            const fn = label[node] >> 1;
            self[fn] += nodeSelf[node];
            if (node < countedUntil[fn]) continue;
            total[fn] += nodeTotal[node];
            countedUntil[fn] = end[node];
        }
        return { self, total };
    }

    /** Those that have any weight. @param {number} node */
    childrenOf(node) {
        const { end } = this.tree;
        const children = [];
        for (let child = node + 1; child < end[node]; child = end[child])
            if (this.total[child] > 0) children.push(child);
        return children;
    }

    /** The stacks that have any of the marked functions in them. @param {boolean[]} marks */
    sumMatching(marks) {
        const { tree, total } = this;
        let sum = 0;
        for (let node = 1; node < tree.size;) {
            const isDone = total[node] === 0 || marks[tree.functionOf(node)];
            if (isDone) sum += total[node];
            node = isDone ? tree.end[node] : node + 1;
        }
        return sum;
    }

    /** How much came through each caller of a function, and went to each callee. @param {number} fn */
    neighboursOf(fn) {
        const { tree, total } = this;
        const { label } = tree;
        const side = () => ({
            sums: new Float64Array(tree.names.length),
            countedUntil: new Int32Array(tree.names.length),
        });
        const callers = side();
        const callees = side();
        const calls = [];
        /** @type {(to: typeof callers, other: number, node: number) => void} */
        const add = (to, other, node) => {
            if (other < 0 || node < to.countedUntil[other]) return;
            to.sums[other] += total[node];
            to.countedUntil[other] = tree.end[node];
        };

        for (let node = 1; node < tree.size; node++) {
            if (label[node] >> 1 !== fn) continue;
            add(callers, tree.functionOf(tree.parent[node]), node);
            for (const child of this.childrenOf(node)) calls.push(child);
        }
        // In the tree's order, so that a call comes before those inside it.
        for (const node of Int32Array.from(calls).sort()) add(callees, tree.functionOf(node), node);
        return { callers: callers.sums, callees: callees.sums };
    }
}
