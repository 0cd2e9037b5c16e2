// Light and dark, and canvases that follow them and their own size.
import { button } from "./dom.js";

/** The theme starts as the system's. */
export function themeButton() {
    const system = matchMedia("(prefers-color-scheme: dark)");
    const toggle = button("", () => setDark(!isDark()));

    /** @param {boolean} dark */
    function setDark(dark) {
        document.documentElement.dataset.theme = dark ? "dark" : "light";
        toggle.textContent = dark ? "Light" : "Dark";
        toggle.setAttribute("aria-label", `${toggle.textContent} theme`);
        dispatchEvent(new Event("theme"));
    }
    system.addEventListener("change", () => setDark(system.matches));
    setDark(system.matches);
    return toggle;
}

export function isDark() {
    return document.documentElement.dataset.theme === "dark";
}

/** The value of a variable of the style sheet. @param {string} name */
export function styleValue(name) {
    return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/**
 * @param {HTMLElement} element
 * @param {() => void} paint
 */
export function repaintWith(element, paint) {
    const paintIfShown = () => element.clientWidth > 0 && paint();
    new ResizeObserver(paintIfShown).observe(element);
    addEventListener("theme", paintIfShown);
}

/** Clears a canvas, to be drawn on in CSS pixels. @param {HTMLCanvasElement} canvas */
export function freshContext(canvas) {
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    context.scale(devicePixelRatio, devicePixelRatio);
    return context;
}
