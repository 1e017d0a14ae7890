// Exported by fxjit. A fixed-point value is its raw integer, and an array is flat, in C order.

export type Integer = number | bigint | boolean;
export type Bytes = ArrayBuffer | ArrayBufferView;

/** A state in the module's memory. */
export interface State<Fields> {
  /** Its arrays. They are good until the next `load` or `copy`: then ask for them again. */
  readonly fields: Fields;
  checksum(): bigint;
  /** That of each field, as a replay has them. */
  checksums(): BigUint64Array;
  /** A snapshot. */
  save(): Uint8Array;
  copy(): State<Fields>;
  free(): void;
}

export interface Module {
  /** Whether a format with overflow="flag" has overflowed since you last cleared this. */
  overflowed: boolean;
  // FUNCTIONS
}

/** From the bytes of the .wasm, or else from that file beside this one. */
export function load(bytes?: Bytes): Promise<Module>;
