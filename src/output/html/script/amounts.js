// Sums and orders of arrays of amounts.

/**
 * The index of the first that is not less than `least`.
 * @param {Float64Array} sorted
 * @param {number} least
 */
export function firstFrom(sorted, least) {
    let low = 0;
    for (let high = sorted.length; low < high;) {
        const middle = (low + high) >>> 1;
        if (sorted[middle] < least) low = middle + 1;
        else high = middle;
    }
    return low;
}

/**
 * Lowest key first, and equals in the order they had. Plain numbers sort several times faster than
 * anything that needs a comparison.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => number} keyOf
 */
export function sortedBy(items, keyOf) {
    const keys = new Float64Array(items.map(keyOf));
    const sortedKeys = keys.slice().sort();
    const equalsPlaced = new Int32Array(items.length);
    const sorted = items.slice();

    for (let i = 0; i < items.length; i++) {
        const first = firstFrom(sortedKeys, keys[i]);
        sorted[first + equalsPlaced[first]++] = items[i];
    }
    return sorted;
}

/** The indexes of the amounts that are not 0. @param {Float64Array} amounts */
export function present(amounts) {
    const indexes = [];
    for (let i = 0; i < amounts.length; i++) if (amounts[i] !== 0) indexes.push(i);
    return indexes;
}

/** Those indexes, largest first. @param {Float64Array} amounts */
export function ranked(amounts) {
    return sortedBy(present(amounts), (index) => -amounts[index]);
}

/** @param {Float64Array} amounts */
export function sumOf(amounts) {
    return amounts.reduce((sum, amount) => sum + amount, 0);
}

/** Passes over what is not a number. @param {Float64Array} amounts */
export function highestOf(amounts) {
    return amounts.reduce((most, amount) => (amount > most ? amount : most), 0);
}
