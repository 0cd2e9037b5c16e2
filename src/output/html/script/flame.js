// A flame graph, with its search and zoom. A `FlameModel` says what the boxes mean.
import { button, codeName, el, fill, onKeys, searchBox } from "./dom.js";
import { layOutFlame } from "./flame_layout.js";
import { counted, matchNames, shorten } from "./format.js";
import { freshContext, repaintWith, styleValue } from "./theme.js";

/**
 * @typedef {import("./flame_layout.js").Box} Box
 *
 * @typedef {object} FlameModel
 * @property {import("./tree.js").Weights} weights the widths
 * @property {string} empty stands in for a graph with nothing in it
 * @property {() => (node: number) => [colour: string, share: number][]} palette gives a box's
 *     layers: each is painted over the last, across that share of the width
 * @property {(node: number) => string} describe
 * @property {(marks: boolean[]) => string} describeMatches
 */

const BOX_HEIGHT = 19;
const BOX_PADDING = 4;
const ANCESTORS_IN_SIGHT = 3;
const FLAME_KEYS = "Arrow keys move, Enter zooms in, Escape zooms out.";

export class Flame {
    /** @type {FlameModel | undefined} */
    #model;
    /** @type {import("./flame_layout.js").FlameRow[]} */
    #rows = [];
    /** The functions that the search found. @type {boolean[] | null} */
    #marks = null;
    #zoom = 0;
    #cursor = 0;
    #canvas = el("canvas");
    #extent = el("div", "", this.#canvas);
    #graph = el("div", { class: "flame", tabindex: 0, role: "application" }, this.#extent);
    #status = el("div", { class: "flame-status", role: "status" });
    #matches = el("span", { class: "matches", role: "status" });
    #tip = el("div", { class: "tip", hidden: "" });
    #search = searchBox("Search functions", () => this.#find());

    /** @param {HTMLElement} controls these go before its own */
    constructor(controls) {
        const reset = button("Reset", () => this.search(""));
        const tools = el("div", "tools", controls, this.#search, reset, this.#matches);

        this.element = el("div", "stack", tools, this.#graph, this.#status, this.#tip);
        this.#graph.ariaLabel = `Flame graph. ${FLAME_KEYS}`;
        repaintWith(this.#graph, () => this.#layOut());
        this.#listenToPointer();
        this.#listenToKeys();
    }

    /** @param {FlameModel} model */
    show(model) {
        this.#model = model;
        this.#layOut();
        this.#describeMatches();
    }

    /** Zooms out, and searches. @param {string} text */
    search(text) {
        this.#search.value = text;
        this.#zoomTo(0);
        this.#find();
    }

    #listenToPointer() {
        const canvas = this.#canvas;
        canvas.addEventListener("click", (event) => {
            const box = this.#boxAt(event);
            if (box) this.#zoomTo(box.node);
        });
        canvas.addEventListener("pointermove", (event) => this.#showTip(event));
        canvas.addEventListener("pointerleave", () => (this.#tip.hidden = true));
        for (const name of ["scroll", "focus", "blur"])
            this.#graph.addEventListener(name, () => this.#paint());
    }

    #listenToKeys() {
        /** @type {(step: number) => void} */
        const sideways = (step) => {
            const box = this.#cursorBox();
            const boxes = box ? this.#rows[box.depth].boxes : [];
            if (box) this.#moveTo(boxes[boxes.indexOf(box) + step]);
        };
        const parentOf = (/** @type {number} */ node) =>
            this.#model?.weights.tree.parent[node] ?? 0;
        const rowBeside = (/** @type {number} */ step) =>
            this.#rows[(this.#cursorBox()?.depth ?? 0) + step]?.boxes ?? [];
        const down = () => {
            const children = rowBeside(1).filter(({ node }) => parentOf(node) === this.#cursor);
            this.#moveTo(children.sort((a, b) => b.width - a.width)[0]);
        };
        const up = () =>
            this.#moveTo(rowBeside(-1).find(({ node }) => node === parentOf(this.#cursor)));

        onKeys(this.#graph, {
            ArrowLeft: () => sideways(-1),
            ArrowRight: () => sideways(1),
            ArrowDown: down,
            ArrowUp: up,
            Home: () => this.#moveTo(this.#rows[0]?.boxes[0]),
            Enter: () => this.#zoomTo(this.#cursor),
            Escape: () => this.#zoomTo(0),
        });
    }

    #cursorBox() {
        const depth = this.#model?.weights.tree.stackOf(this.#cursor).length ?? 0;
        return this.#rows[depth]?.boxes.find(({ node }) => node === this.#cursor);
    }

    /** @param {MouseEvent} event */
    #boxAt({ offsetX, offsetY }) {
        const row = this.#rows[Math.floor((offsetY + this.#graph.scrollTop) / BOX_HEIGHT)];
        return row?.boxes.find(({ x, width }) => offsetX >= x && offsetX < x + width);
    }

    /** @param {Box | undefined} box */
    #moveTo(box) {
        if (!box) return;
        const graph = this.#graph;
        const lowest = (box.depth + 2) * BOX_HEIGHT - graph.clientHeight;

        this.#cursor = box.node;
        graph.scrollTop = Math.min(box.depth * BOX_HEIGHT, Math.max(graph.scrollTop, lowest));
        this.#describeCursor();
        this.#paint();
    }

    /** @param {number} node */
    #zoomTo(node) {
        this.#zoom = this.#cursor = node;
        this.#tip.hidden = true;
        this.#layOut();
        // Ancestors give way, so that there is room for what is below.
        const top = ((this.#cursorBox()?.depth ?? 0) - ANCESTORS_IN_SIGHT) * BOX_HEIGHT;
        this.#graph.scrollTop = Math.max(0, top);
    }

    #find() {
        const text = this.#search.value;
        this.#marks = text && this.#model ? matchNames(this.#model.weights.tree.names, text) : null;
        this.#describeMatches();
        this.#paint();
    }

    #describeMatches() {
        const model = this.#model;
        const marks = this.#marks;
        if (!model || !marks) return fill(this.#matches);

        const { total } = model.weights.byFunction;
        const count = marks.filter((isMarked, fn) => isMarked && total[fn] > 0).length;
        const found = `${counted(count, "function")}: ${model.describeMatches(marks)}`;
        return fill(this.#matches, count ? found : "No match");
    }

    #describeCursor() {
        const model = this.#model;
        if (!model || model.weights.sum === 0) return fill(this.#status);
        const name = codeName(model.weights.tree.nameOf(this.#cursor));
        const keys = el("span", { class: "keys", "aria-hidden": "true" }, FLAME_KEYS);
        return fill(this.#status, name, el("span", "", model.describe(this.#cursor)), keys);
    }

    /** @param {PointerEvent} event */
    #showTip(event) {
        const box = this.#boxAt(event);
        const tip = this.#tip;

        tip.hidden = !box;
        this.#canvas.style.cursor = box ? "pointer" : "";
        if (!box || !this.#model) return;
        const name = shorten(this.#model.weights.tree.nameOf(box.node), 400);
        fill(tip, el("div", "code", name), this.#model.describe(box.node));
        const left = Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20);
        const below = event.clientY + 16;
        const fitsBelow = below + tip.offsetHeight < innerHeight;
        tip.style.left = `${Math.max(0, left)}px`;
        tip.style.top = `${fitsBelow ? below : event.clientY - tip.offsetHeight - 8}px`;
    }

    #layOut() {
        if (!this.#model) return;
        const { weights, empty } = this.#model;
        // The zoom is kept for a later selection, though this one may have nothing in it.
        const zoom = weights.tree.stackOf(this.#zoom).find((node) => weights.total[node] > 0) ?? 0;

        this.#rows = weights.sum > 0 ? layOutFlame(weights, zoom, this.#graph.clientWidth) : [];
        if (!this.#cursorBox()) this.#cursor = zoom;
        this.#graph.dataset.empty = weights.sum > 0 ? "" : empty;
        this.#extent.style.height = `${this.#rows.length * BOX_HEIGHT}px`;
        this.#describeCursor();
        this.#paint();
    }

    /** The canvas is no higher than what is in sight, however deep the stacks are. */
    #paint() {
        if (!this.#model) return;
        const { scrollTop, clientHeight } = this.#graph;
        this.#canvas.style.height = `${Math.min(clientHeight, this.#rows.length * BOX_HEIGHT)}px`;

        const context = freshContext(this.#canvas);
        const first = Math.floor(scrollTop / BOX_HEIGHT);
        const last = Math.min(this.#rows.length, first + clientHeight / BOX_HEIGHT + 1);
        const paintBox = boxPainter(context, this.#model, this.#marks);
        const crumbColour = styleValue("flame-dull");

        context.translate(0, -scrollTop);
        for (let depth = first; depth < last; depth++) {
            context.fillStyle = crumbColour;
            for (const { x, width } of this.#rows[depth].crumbs)
                context.fillRect(x, depth * BOX_HEIGHT, width, BOX_HEIGHT - 1);
            this.#rows[depth].boxes.forEach(paintBox);
        }

        const box = this.#cursorBox();
        if (!box || (box.node === 0 && !this.#graph.matches(":focus-visible"))) return;
        context.strokeStyle = styleValue("text");
        context.lineWidth = 2;
        context.strokeRect(box.x + 1, box.depth * BOX_HEIGHT + 1, box.width - 3, BOX_HEIGHT - 3);
    }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {FlameModel} model
 * @param {boolean[] | null} marks if there are any, the rest is dull
 */
function boxPainter(context, model, marks) {
    const { tree } = model.weights;
    const layersOf = model.palette();
    const [ink, dull, font] = ["flame-text", "flame-dull", "code-font"].map(styleValue);

    context.font = `11.5px ${font}`;
    context.textBaseline = "middle";
    const letter = context.measureText("m").width;

    return (/** @type {Box} */ { node, depth, x, width }) => {
        const y = depth * BOX_HEIGHT;
        const filled = width - (width > 4 ? 1 : 0.4);
        const room = width - 2 * BOX_PADDING;
        /** @type {[string, number][]} */
        const layers = marks && !marks[tree.functionOf(node)] ? [[dull, 1]] : layersOf(node);

        for (const [colour, share] of layers) {
            context.fillStyle = colour;
            context.fillRect(x, y, filled * share, BOX_HEIGHT - 1);
        }
        if (room < 3 * letter) return;
        const name = (tree.isInline(node) ? "› " : "") + tree.nameOf(node);
        const text = shorten(name, Math.floor(room / letter));
        context.fillStyle = ink;
        context.fillText(text, x + BOX_PADDING, y + BOX_HEIGHT / 2, room);
    };
}
