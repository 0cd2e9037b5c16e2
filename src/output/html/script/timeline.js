// The timeline, and the ways to select a time: a drag, two handles and two fields.
import { el, fill, notAvailable, onKeys } from "./dom.js";
import { formatTime } from "./format.js";
import { readingLane, timeAxis, utilisationLane } from "./lanes.js";
import { repaintWith } from "./theme.js";

/** @typedef {import("./slice.js").Slice} Slice */

/** A shorter drag is a click, which clears the selection. */
const LEAST_DRAG = 3;
const EDGE_NAMES = ["Start of the selection", "End of the selection"];

/** @param {import("./lanes.js").Lane} lane */
function laneRow(lane) {
    const canvas = el("canvas");
    const value = el("span", "muted");
    const scale = el("span", "scale");
    const plot = lane.whyMissing ? notAvailable(lane.whyMissing) : el("div", "plot", canvas, scale);
    const label = el("div", "label", el("b", "", lane.title), value);
    const attributes = { class: "lane", role: "group", "aria-label": lane.title };

    plot.title = lane.whyMissing ?? "";
    return { lane, canvas, value, scale, element: el("div", attributes, label, plot) };
}

export class Timeline {
    #slice;
    #select;
    #rows;
    #handles;
    #inputs;
    #axis = el("div", "axis-row");
    #window = el("div", "window");
    #pointer = el("div", { class: "pointer", hidden: "" });
    #surface = el("div", "surface", this.#window, this.#pointer);
    #length = el("span", "muted");
    /** What each lane says of the selection. @type {string[]} */
    #summaries = [];

    /**
     * @param {Slice} slice
     * @param {(from: number, to: number) => void} select
     */
    constructor(slice, select) {
        const { profile } = slice;
        const rows = [
            utilisationLane(profile),
            readingLane(profile, "resident"),
            readingLane(profile, "frequency"),
        ].map(laneRow);
        const absent = rows.filter(({ lane }) => lane.whyMissing);

        this.#slice = slice;
        this.#select = select;
        this.#rows = rows.filter(({ lane }) => !lane.whyMissing);
        this.#handles = [0, 1].map((edge) => this.#makeHandle(edge));
        this.#inputs = [0, 1].map((edge) => this.#makeInput(edge));
        this.#window.append(...this.#handles);

        const drawn = el(
            "div",
            "lanes",
            ...this.#rows.map(({ element }) => element),
            this.#axis,
            this.#surface,
        );
        this.element = el("div", "timeline", drawn, ...absent.map(({ element }) => element));
        this.fields = el(
            "div",
            "fields",
            this.#inputs[0],
            "to",
            this.#inputs[1],
            "s",
            this.#length,
        );
        repaintWith(this.#surface, () => this.#paint());
        this.#listen();
    }

    get #duration() {
        return this.#slice.profile.duration;
    }

    /** @param {number} edge */
    #edge(edge) {
        return edge === 0 ? this.#slice.from : this.#slice.to;
    }

    /**
     * The edges keep at least a microsecond between them.
     * @param {number} edge
     * @param {number} moment
     */
    #moveEdge(edge, moment) {
        const { from, to } = this.#slice;
        if (edge === 0)
            this.#select(Math.max(0, Math.floor(Math.min(Math.round(moment), to - 1))), to);
        else this.#select(from, Math.min(this.#duration, Math.max(Math.round(moment), from + 1)));
    }

    /** @param {number} edge */
    #makeHandle(edge) {
        const handle = el("div", {
            class: "handle",
            role: "slider",
            tabindex: 0,
            "aria-label": EDGE_NAMES[edge],
            "aria-valuemin": 0,
            "aria-valuemax": this.#duration / 1e6,
        });
        /** @type {(share: number) => (event: KeyboardEvent) => void} */
        const by = (share) => (event) =>
            this.#moveEdge(
                edge,
                this.#edge(edge) + this.#duration * share * (event.shiftKey ? 0.1 : 1),
            );

        onKeys(handle, {
            ArrowLeft: by(-0.01),
            ArrowRight: by(0.01),
            PageDown: by(-0.1),
            PageUp: by(0.1),
            Home: () => this.#moveEdge(edge, 0),
            End: () => this.#moveEdge(edge, Infinity),
            Escape: () => this.#select(0, this.#duration),
        });
        return handle;
    }

    /** @param {number} edge */
    #makeInput(edge) {
        const input = el("input", {
            inputmode: "decimal",
            "aria-label": `${EDGE_NAMES[edge]}, in seconds`,
        });
        input.addEventListener("change", () => {
            const text = input.value.trim().replace(",", ".");
            const seconds = text === "" ? [0, Infinity][edge] : Number(text);
            const moment = Number.isNaN(seconds) ? this.#edge(edge) : seconds * 1e6;
            // An edge that is typed past the other sends that one to its end of the run.
            if (edge === 0 && moment >= this.#slice.to) this.#moveEdge(1, Infinity);
            if (edge === 1 && moment <= this.#slice.from) this.#moveEdge(0, 0);
            this.#moveEdge(edge, moment);
        });
        return input;
    }

    /** @param {PointerEvent} event */
    #momentAt({ clientX }) {
        const { left, width } = this.#surface.getBoundingClientRect();
        const share = Math.max(0, (clientX - left) / width);
        return Math.min(this.#duration, Math.ceil(share * this.#duration));
    }

    #listen() {
        const surface = this.#surface;
        /** @type {{x: number, anchor: number, hasMoved: boolean, isHandle: boolean} | null} */
        let drag = null;

        surface.addEventListener("pointerdown", (event) => {
            if (event.button !== 0) return;
            const handles = this.#slice.isTimed ? this.#handles : [];
            const edge = handles.findIndex((handle) => handle === event.target);
            const anchor = edge < 0 ? this.#momentAt(event) : this.#edge(1 - edge);
            drag = { x: event.clientX, anchor, hasMoved: false, isHandle: edge >= 0 };
            surface.setPointerCapture(event.pointerId);
        });
        surface.addEventListener("pointermove", (event) => {
            const moment = this.#momentAt(event);
            this.#point(drag ? null : moment);
            if (!drag) return;
            drag.hasMoved ||= Math.abs(event.clientX - drag.x) >= LEAST_DRAG;
            if (drag.hasMoved && moment !== drag.anchor)
                this.#select(Math.min(moment, drag.anchor), Math.max(moment, drag.anchor));
        });
        surface.addEventListener("lostpointercapture", () => {
            if (drag && !drag.hasMoved && !drag.isHandle) this.#select(0, this.#duration);
            drag = null;
        });
        surface.addEventListener("pointerleave", () => this.#point(null));
    }

    /** Shows the values at a moment or, with none, the selection's. @param {number | null} moment */
    #point(moment) {
        this.#pointer.hidden = moment === null;
        this.#rows.forEach(({ lane, value }, i) => {
            value.textContent = moment === null ? this.#summaries[i] : lane.valueAt(moment);
        });
        if (moment === null) return;
        this.#pointer.style.left = `${(100 * moment) / this.#duration}%`;
        this.#pointer.dataset.time = formatTime(moment * 1000);
        this.#pointer.classList.toggle("late", moment > this.#duration / 2);
    }

    #paint() {
        for (const { lane, canvas, scale } of this.#rows)
            scale.textContent = lane.paint(canvas, this.#slice);
        fill(
            this.#axis,
            el("span", "muted", "Drag to select a time"),
            timeAxis(0, this.#duration, this.#surface.clientWidth),
        );
    }

    /** @param {Slice} slice */
    show(slice) {
        const { from, to, isTimed } = slice;
        const hasOtherThreads = slice.chosen !== this.#slice.chosen;
        const decimals = to - from < 1e5 ? 6 : 3;

        this.#slice = slice;
        if (hasOtherThreads) this.#paint();
        this.#window.style.left = `${(100 * from) / this.#duration}%`;
        this.#window.style.width = `${(100 * (to - from)) / this.#duration}%`;
        this.#window.classList.toggle("timed", isTimed);
        this.#length.textContent = isTimed ? `(${formatTime((to - from) * 1000)})` : "";
        [from, to].forEach((moment, edge) => {
            const seconds = String(Number((moment / 1e6).toFixed(decimals)));
            this.#inputs[edge].value = this.#handles[edge].ariaValueNow = seconds;
            this.#handles[edge].ariaValueText = `${seconds} seconds`;
        });
        this.#summaries = this.#rows.map(({ lane }) => lane.summarise(slice));
        this.#point(null);
    }
}
