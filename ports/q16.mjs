// The contract's Q16.16 (floor, wrap) in JavaScript. A value is its raw integer, as a BigInt.

const FRAC_BITS = 16n;
const wrap = (x) => BigInt.asIntN(32, x);

export const ONE = 1n << FRAC_BITS;
export const fromFloat = (x) => BigInt(Math.round(x * 65536) | 0);
export const toFloat = (a) => Number(a) / 65536;
export const add = (a, b) => wrap(a + b);
export const sub = (a, b) => wrap(a - b);
export const mul = (a, b) => wrap((a * b) >> FRAC_BITS);

export function div(a, b) {
  if (b === 0n) throw new RangeError("fixed-point divide by zero");
  const dividend = a << FRAC_BITS;
  // BigInt's `/` truncates, where the contract floors.
  const roundedUp = dividend % b !== 0n && dividend < 0n !== b < 0n;
  return wrap(dividend / b - (roundedUp ? 1n : 0n));
}

export function spring(p, v, k, dt, steps) {
  for (let step = 0; step < steps; step++) {
    v = add(v, mul(sub(0n, mul(k, p)), dt));
    p = add(p, mul(v, dt));
  }
  return [p, v];
}
