// Sums and orders of arrays of amounts.

/** The indexes of the amounts that are not 0. @param {Float64Array} amounts */
export function present(amounts) {
    const indexes = [];
    for (let i = 0; i < amounts.length; i++) if (amounts[i] !== 0) indexes.push(i);
    return indexes;
}

/** The same, largest first. @param {Float64Array} amounts */
export function ranked(amounts) {
    return present(amounts).sort((a, b) => amounts[b] - amounts[a]);
}

/** @param {Float64Array} amounts */
export function sumOf(amounts) {
    return amounts.reduce((sum, amount) => sum + amount, 0);
}

/** Passes over what is not a number. @param {Float64Array} amounts */
export function highestOf(amounts) {
    return amounts.reduce((most, amount) => (amount > most ? amount : most), 0);
}
