// Building blocks of the page. Strings only ever become text nodes, never markup.
import { formatShare } from "./format.js";

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @param {Element} parent
 * @param {Child[]} children what is false or empty is left out
 */
export function fill(parent, ...children) {
    parent.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, string | number>} attributes a string is the class
 * @param {Child[]} children
 */
export function el(tag, attributes = "", ...children) {
    const element = document.createElement(tag);
    if (typeof attributes !== "string")
        for (const [name, value] of Object.entries(attributes))
            element.setAttribute(name, String(value));
    else if (attributes) element.className = attributes;
    fill(element, ...children);
    return element;
}

/**
 * @param {string} text
 * @param {() => void} press
 */
export function button(text, press) {
    const element = el("button", { type: "button" }, text);
    element.addEventListener("click", press);
    return element;
}

/**
 * @param {string} label
 * @param {() => void} change
 */
export function searchBox(label, change) {
    const input = el("input", {
        type: "search",
        placeholder: label,
        "aria-label": label,
        spellcheck: "false",
    });
    input.addEventListener("input", change);
    return input;
}

let choicesMade = 0;

/**
 * One of a few options. The first is chosen to begin with.
 * @param {string} label
 * @param {string[]} options
 * @param {(option: number) => void} change
 */
export function choice(label, options, change) {
    const name = `choice-${choicesMade++}`;
    const labels = options.map((option, index) => {
        const input = el("input", { type: "radio", name });
        input.checked = index === 0;
        input.addEventListener("change", () => change(index));
        return el("label", "", input, option);
    });
    return el("div", { class: "choice", role: "radiogroup", "aria-label": label }, ...labels);
}

/**
 * Acts on the keys that have an action, and leaves the browser its shortcuts.
 * @param {HTMLElement} element
 * @param {Record<string, (event: KeyboardEvent) => void>} actions
 */
export function onKeys(element, actions) {
    element.addEventListener("keydown", (event) => {
        const isShortcut = event.ctrlKey || event.altKey || event.metaKey;
        if (event.target !== element || isShortcut || !Object.hasOwn(actions, event.key)) return;
        event.preventDefault();
        actions[event.key](event);
    });
}

/**
 * @param {string} title
 * @param {string | false} scope says what a selection does not narrow
 * @param {Child[]} children
 */
export function section(title, scope, ...children) {
    const heading = el("h2", "", title, scope && el("span", "scope", scope));
    return el("section", { "aria-label": title }, heading, ...children);
}

/** @param {string} text */
export function remark(text) {
    return el("p", "remark", text);
}

/** @param {string} cause */
export function notAvailable(cause) {
    return el("p", "remark", el("b", "", "n/a"), `: ${cause}`);
}

/** @param {string} name */
export function codeName(name) {
    return el("span", { class: "code", title: name }, name);
}

/** @param {([string, Child] | false)[]} pairs those with no value are left out */
export function factList(pairs) {
    const rows = pairs.flatMap((pair) =>
        pair && pair[1] ? [el("div", "", el("dt", "", pair[0]), el("dd", "", pair[1]))] : [],
    );
    return el("dl", "", ...rows);
}

/**
 * A percentage in front of a bar of that length.
 * @param {number} part
 * @param {number} whole
 */
export function shareBar(part, whole) {
    const bar = el("span", "share", formatShare(part, whole));
    bar.style.setProperty("--share", `${whole ? (100 * part) / whole : 0}%`);
    return bar;
}

/** @param {[colour: string, text: string][]} entries */
export function legend(entries) {
    const items = entries.map(([colour, text]) => {
        const swatch = el("i");
        swatch.style.background = colour;
        return el("span", "", swatch, text);
    });
    return el("div", "legend", ...items);
}

/** A command, and a button that copies it. @param {string} command */
export function commandBox(command) {
    const text = el("code", "", command);
    const copy = button("Copy", async () => {
        getSelection()?.selectAllChildren(text);
        try {
            await navigator.clipboard.writeText(command);
            copy.textContent = "Copied";
        } catch {
            copy.textContent = "Press Ctrl+C";
        }
    });
    return el("div", "command", text, copy);
}
