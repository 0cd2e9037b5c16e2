// The parts that document.c wrote: one of JSON, and columns of numbers.

/** @typedef {{bytes: Uint8Array, width: number}} Part */

/** @param {HTMLElement} element */
async function inflate(element) {
    const text = atob(element.textContent ?? "");
    const packed = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
    const stream = new Response(packed).body?.pipeThrough(new DecompressionStream("deflate"));
    return new Uint8Array(await new Response(stream).arrayBuffer());
}

export class Data {
    /** @type {Map<string | undefined, Part>} */
    #parts = new Map();

    /** Takes the parts out of the document. */
    static async unpack() {
        const data = new Data();
        const elements = [...document.scripts].filter((script) => script.dataset.name);
        await Promise.all(
            elements.map(async (element) => {
                const { name, width } = element.dataset;
                data.#parts.set(name, { bytes: await inflate(element), width: Number(width) });
                element.remove();
            }),
        );
        return data;
    }

    /** Each part can be had once. @param {string} name */
    #take(name) {
        const part = this.#parts.get(name);
        if (!part) throw new Error(`the file has no ${name}`);
        this.#parts.delete(name);
        return part;
    }

    facts() {
        return JSON.parse(new TextDecoder().decode(this.#take("facts").bytes));
    }

    /** A column of indexes, or of other numbers below 2^31. @param {string} name */
    indexes(name) {
        const { bytes, width } = this.#take(name);
        const numbers = new Int32Array(bytes.length / width);
        for (let plane = 0, at = 0; plane < width; plane++)
            for (let i = 0; i < numbers.length; i++) numbers[i] |= bytes[at++] << (8 * plane);
        return numbers;
    }

    /** Indexes that may be absent, which is -1. @param {string} name */
    optionalIndexes(name) {
        return this.indexes(name).map((index) => index - 1);
    }

    /** @param {string} name */
    amounts(name) {
        const { bytes, width } = this.#take(name);
        const numbers = new Float64Array(bytes.length / width);
        for (let unit = 1, at = 0; unit < 256 ** width; unit *= 256)
            for (let i = 0; i < numbers.length; i++) numbers[i] += bytes[at++] * unit;
        return numbers;
    }

    /** Moments, from the steps between them. @param {string} name */
    moments(name) {
        const times = this.amounts(name);
        for (let i = 1; i < times.length; i++) times[i] += times[i - 1];
        return times;
    }
}

/** Undoes picks_add of numbering.c: a place becomes the index of a value that was spelled out. */
export class Picks {
    /** @type {(number[] | undefined)[]} */
    #seen;
    #count = 0;

    /** @param {number} contexts how many there are */
    constructor(contexts) {
        this.#seen = new Array(contexts).fill(undefined);
    }

    /**
     * @param {number} context
     * @param {number} place
     */
    resolve(context, place) {
        const seen = (this.#seen[context] ??= []);
        if (place === seen.length) seen.push(this.#count++);
        return seen[place];
    }
}
