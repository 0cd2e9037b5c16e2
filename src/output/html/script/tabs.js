// Tabs. The open one is named in the address, so that a link or a reload comes back to it.
import { button, el, onKeys } from "./dom.js";

/** @param {string} title */
function tabAnchor(title) {
    return title.toLowerCase().replaceAll(" ", "-");
}

export class Tabs {
    current = -1;
    #titles;
    #buttons;
    #opened;

    /**
     * @param {string[]} titles
     * @param {(panel: HTMLElement, index: number) => void} opened
     */
    constructor(titles, opened) {
        this.#titles = titles;
        this.#opened = opened;
        this.#buttons = titles.map((title, index) => this.#makeTab(title, index));
        this.panels = titles.map((title) =>
            el("div", { role: "tabpanel", "aria-label": title, hidden: "" }),
        );
        this.list = el("div", { role: "tablist" }, ...this.#buttons);
        addEventListener("keydown", (event) => this.#takeShortcut(event));
        addEventListener("hashchange", () => this.openAddressed());
    }

    /**
     * @param {string} title
     * @param {number} index
     */
    #makeTab(title, index) {
        const tab = button(title, () => this.open(index));
        const count = this.#titles.length;

        tab.setAttribute("role", "tab");
        tab.setAttribute("aria-keyshortcuts", String(index + 1));
        onKeys(tab, {
            ArrowLeft: () => this.open((index + count - 1) % count).focus(),
            ArrowRight: () => this.open((index + 1) % count).focus(),
            Home: () => this.open(0).focus(),
            End: () => this.open(count - 1).focus(),
        });
        return tab;
    }

    /** A digit opens that tab, and a slash goes to its search. @param {KeyboardEvent} event */
    #takeShortcut(event) {
        const { target, key } = event;
        const isTyping = target instanceof HTMLInputElement && /text|search/.test(target.type);
        if (isTyping || event.ctrlKey || event.altKey || event.metaKey) return;

        const search = this.panels[this.current].querySelector("input[type=search]");
        if (this.#titles[Number(key) - 1]) {
            this.open(Number(key) - 1).focus();
        } else if (key === "/" && search instanceof HTMLInputElement) {
            event.preventDefault();
            search.focus();
        }
    }

    openAddressed() {
        const index = this.#titles.findIndex((title) => `#${tabAnchor(title)}` === location.hash);
        this.#show(Math.max(0, index));
    }

    /** Returns the tab. @param {number} index */
    open(index) {
        location.replace(`#${tabAnchor(this.#titles[index])}`);
        this.#show(index);
        return this.#buttons[index];
    }

    /** @param {number} index */
    #show(index) {
        if (index === this.current) return;
        this.current = index;
        this.#buttons.forEach((tab, i) => {
            tab.ariaSelected = String(i === index);
            tab.tabIndex = i === index ? 0 : -1;
            this.panels[i].hidden = i !== index;
        });
        this.#opened(this.panels[index], index);
    }
}
