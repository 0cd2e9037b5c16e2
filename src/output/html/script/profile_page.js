// report.html: the timeline and the tabs, kept in step with the selection.
import { sumOf } from "./amounts.js";
import { CallTreeTab } from "./call_tree.js";
import { button, el, fill } from "./dom.js";
import { FlameTab } from "./flame_tab.js";
import { counted, formatCount, formatTime } from "./format.js";
import { HotspotsTab } from "./hotspots.js";
import { MemoryTab } from "./memory.js";
import { OverviewTab } from "./overview.js";
import { readProfile } from "./profile.js";
import { pageHeader, runTitle, runWarnings, warning } from "./run.js";
import { Slice } from "./slice.js";
import { Tabs } from "./tabs.js";
import { ThreadPicker } from "./thread_picker.js";
import { ThreadsTab } from "./threads.js";
import { Timeline } from "./timeline.js";

/**
 * @template Made
 * @param {() => Made} make
 */
function onFirstUse(make) {
    /** @type {Made | undefined} */
    let made;
    return () => (made ??= make());
}

class Report {
    #slice;
    #timeline;
    #picker;
    #tabs;
    /** @type {(() => import("./slice.js").View)[]} */
    #views;
    #summary = el("span", { role: "status" });
    #clear = button("Clear", () => this.#select(new Slice(this.#slice.profile)));

    /** @param {import("./profile.js").Profile} profile */
    constructor(profile) {
        const views = this.#makeViews();

        this.#slice = new Slice(profile);
        this.#views = Object.values(views);
        this.#timeline = new Timeline(this.#slice, (from, to) =>
            this.#select(new Slice(profile, from, to, this.#slice.chosen)),
        );
        this.#picker = new ThreadPicker(this.#slice, (chosen) =>
            this.#select(new Slice(profile, this.#slice.from, this.#slice.to, chosen)),
        );
        this.#tabs = new Tabs(Object.keys(views), (panel, index) => {
            const view = this.#views[index]();
            if (!panel.firstChild) panel.append(view.element);
            view.show(this.#slice);
        });
        this.#clear.ariaLabel = "Clear the selection";
    }

    #makeViews() {
        /** @type {(title: keyof typeof views) => HTMLElement} */
        const open = (title) => this.#tabs.open(Object.keys(views).indexOf(title));
        const showFunction = (/** @type {number} */ fn) => {
            open("Hotspots");
            views.Hotspots().goTo(fn);
        };
        const search = (/** @type {string} */ name) => {
            open("Flame graph").focus();
            views["Flame graph"]().flame.search(name);
        };
        const views = {
            Overview: onFirstUse(() => new OverviewTab(this.#slice, showFunction)),
            Hotspots: onFirstUse(() => new HotspotsTab(this.#slice, search)),
            "Flame graph": onFirstUse(() => new FlameTab(this.#slice)),
            "Call tree": onFirstUse(() => new CallTreeTab(this.#slice)),
            Memory: onFirstUse(() => new MemoryTab(this.#slice)),
            Threads: onFirstUse(() => new ThreadsTab(this.#slice, this.#picker)),
        };
        return views;
    }

    open() {
        const { facts } = this.#slice.profile;
        const selection = el(
            "div",
            "selection",
            this.#timeline.fields,
            this.#picker.element,
            this.#clear,
        );
        const header = pageHeader(runTitle(facts), this.#summary);

        fill(
            document.body,
            header,
            ...runWarnings(facts).map(warning),
            this.#timeline.element,
            el("nav", "", this.#tabs.list, selection),
            el("main", "", ...this.#tabs.panels),
        );
        this.#showSelection();
        this.#tabs.openAddressed();
    }

    #showSelection() {
        const slice = this.#slice;
        const { samples, durationNs } = slice.profile.facts;
        const isNarrowed = Boolean(slice.wholeRunScope);

        fill(
            this.#summary,
            `${formatTime(durationNs)} · `,
            isNarrowed && `${formatCount(sumOf(slice.samplesByThread))} of `,
            counted(samples, "sample"),
        );
        this.#clear.ariaDisabled = String(!isNarrowed);
        this.#timeline.show(slice);
        this.#picker.show(slice);
    }

    /** @param {Slice} slice */
    #select(slice) {
        this.#slice = slice;
        this.#showSelection();
        this.#views[this.#tabs.current]().show(slice);
    }
}

/** @param {import("./data.js").Data} data */
export function openReport(data) {
    new Report(readProfile(data)).open();
}
