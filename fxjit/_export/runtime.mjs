// Exported by fxjit, for browsers and Node. The .d.mts beside it describes it.

const PAGE = 65536;

export async function load(bytes) {
  const code = await WebAssembly.compile(bytes ?? (await read()));
  const machine = new Machine(await WebAssembly.instantiate(code));
  // Bytes of any size go to a memory of their own, so that hashing never moves a state's arrays.
  const hasher = new Machine(await WebAssembly.instantiate(code));
  const classes = new Map(EXPORT.classes.map((x) => [x.name, stateClass(machine, x)]));
  const scratch = machine.allocate(EXPORT.scratch);
  const check = (status) => {
    machine.check(status);
    if (status < 0) module.overflowed = true;
  };
  const hash = (data, seed = 0) => {
    const run = hasher.exports[`${EXPORT.name}_hash`];
    const key = BigInt.asUintN(64, integer(seed, "the seed"));
    return BigInt.asUintN(64, hasher.withBytes(data, (at, size) => run(at, size, key)));
  };
  const module = Object.fromEntries([
    ["overflowed", false],
    ...(classes.size ? [["hash", hash], ...classes] : []),
    ...EXPORT.enums.map(([name, members]) => [name, enumOf(members)]),
    ...EXPORT.functions.map((x) => [x.name, caller(machine, classes, x, scratch, check)]),
  ]);
  return module;
}

function enumOf(members) {
  return Object.freeze(Object.fromEntries(members.map(([name, value]) => [name, BigInt(value)])));
}

async function read() {
  const url = new URL("./EXPORT.wasm", import.meta.url); // a literal, so that bundlers find it
  if (url.protocol === "file:") {
    const files = "node:fs/promises"; // in a variable, so that bundlers leave it alone
    return (await import(/* webpackIgnore: true */ /* @vite-ignore */ files)).readFile(url);
  }
  const response = await fetch(url);
  if (!response.ok) throw new Error(`cannot fetch ${url}: status ${response.status}`);
  return response.arrayBuffer();
}

/** One instance, and the part of its memory that C knows nothing of. */
class Machine {
  constructor({ exports }) {
    this.exports = exports;
    this.end = exports.memory.buffer.byteLength;
  }

  get buffer() {
    return this.exports.memory.buffer;
  }

  reserve(size) {
    const missing = this.end + size - this.buffer.byteLength;
    if (missing > 0) this.exports.memory.grow(Math.ceil(missing / PAGE));
    return this.end;
  }

  allocate(size) {
    const address = this.reserve(size + 8);
    this.end += Math.ceil(size / 8) * 8;
    return address;
  }

  withBytes(data, use) {
    const isView = ArrayBuffer.isView(data);
    if (!isView && !(data instanceof ArrayBuffer)) throw new TypeError("bytes are needed");
    let bytes = isView ? new Uint8Array(data.buffer, data.byteOffset, data.byteLength) : new Uint8Array(data);
    if (bytes.buffer === this.buffer) bytes = bytes.slice();
    const address = this.reserve(bytes.length);
    new Uint8Array(this.buffer).set(bytes, address);
    return use(address, bytes.length);
  }

  check(status) {
    if (status <= 0) return;
    const rest = new Uint8Array(this.buffer, this.exports[`${EXPORT.name}_error`](status) >>> 0);
    const text = new TextDecoder().decode(rest.subarray(0, rest.indexOf(0)));
    throw Object.assign(new Error(text), { status, kind: text.split(/[: ]/)[0] });
  }

  /** What lies at that address. Its arrays are views, or else copies. */
  value(layout, base, copies) {
    const address = base + layout.offset;
    if (layout.isOptional) {
      const [isThere, inner] = layout.members;
      return this.value(isThere, address) ? this.value(inner, address, copies) : null;
    }
    if (layout.members) {
      const entries = layout.members.map((x) => [x.name, this.value(x, address, copies)]);
      return layout.isTuple ? entries.map((x) => x[1]) : Object.fromEntries(entries);
    }
    if (!layout.array) return null;
    const items = this.items(layout, address);
    if (layout.count === null || (copies && layout.isNumber)) return layout.isBool ? items[0] !== 0 : items[0];
    return copies ? items.slice() : items;
  }

  items(layout, address) {
    return new globalThis[layout.array](this.buffer, address, layout.count ?? 1);
  }
}

const addresses = new WeakMap(); // of the states that have not been freed

function addressOf(state) {
  if (!addresses.has(state)) throw new Error("the state has been freed");
  return addresses.get(state);
}

function stateClass(machine, { name, symbol, layout, fields, snapshot }) {
  const spare = machine.allocate(Math.max(snapshot, 8 * fields));
  const run = (own, ...args) => machine.exports[`${symbol}_${own}`](...args);
  const freed = [];
  const key = Symbol();
  return class State {
    #buffer;
    #fields;

    constructor(given) {
      if (given !== key) throw new TypeError(`a state comes from ${name}.load(bytes), or copy()`);
      addresses.set(this, freed.pop() ?? machine.allocate(layout.size));
    }

    static load(bytes) {
      if (bytes?.buffer === machine.buffer) bytes = bytes.slice();
      const state = new State(key);
      try {
        machine.check(machine.withBytes(bytes, (at, size) => run("load", addressOf(state), at, size)));
      } catch (error) {
        state.free();
        throw error;
      }
      return state;
    }

    get fields() {
      const address = addressOf(this);
      if (this.#buffer !== machine.buffer) this.#fields = machine.value(layout, address, false);
      this.#buffer = machine.buffer;
      return this.#fields;
    }

    checksum() {
      return BigInt.asUintN(64, run("checksum", addressOf(this)));
    }

    checksums() {
      run("checksums", addressOf(this), spare);
      return new BigUint64Array(machine.buffer, spare, fields).slice();
    }

    save() {
      run("save", addressOf(this), spare, snapshot);
      return new Uint8Array(machine.buffer, spare, snapshot).slice();
    }

    copy() {
      const from = addressOf(this);
      const state = new State(key);
      new Uint8Array(machine.buffer).copyWithin(addressOf(state), from, from + layout.size);
      return state;
    }

    free() {
      if (addresses.has(this)) freed.push(addresses.get(this));
      addresses.delete(this);
    }
  };
}

function integer(x, name) {
  if (typeof x === "bigint" || typeof x === "boolean" || Number.isInteger(x)) return BigInt(x);
  throw new TypeError(`${name} must be a raw integer, not ${String(x)}`);
}

function put(items, n, x, layout, name) {
  const isBig = items.BYTES_PER_ELEMENT === 8;
  const whole = !isBig && Number.isInteger(x) ? x : integer(x, name);
  items[n] = isBig ? whole : Number(whole);
  if (items[n] != whole || (layout.isBool && whole > 1)) {
    throw new RangeError(`${name} cannot hold ${x}`);
  }
}

function caller(machine, classes, { name, symbol, parameters, result }, scratch, check) {
  const run = machine.exports[symbol];
  const rooms = parameters.map((x) => (x.layout.class && !x.layout.isStruct ? 0 : machine.allocate(x.layout.size)));
  const tail = result ? [machine.allocate(result.size), scratch] : [scratch];

  /** A struct may also be a plain object, as a function returns it. */
  function isState(layout, value) {
    return layout.class && (!layout.isStruct || typeof value?.checksum === "function");
  }

  function stateAt(layout, value, name) {
    if (value instanceof classes.get(layout.class)) return addressOf(value);
    throw new TypeError(`${name} must be a ${layout.class} of this module`);
  }

  /** Copies an argument into the memory. It adds to `backs` what would copy it back, and tells
   * `claim` of each part that has memory of its own. */
  function store(layout, base, value, name, backs, claim) {
    const address = base + layout.offset;
    if (isState(layout, value)) {
      const [own, bytes] = [stateAt(layout, value, name), new Uint8Array(machine.buffer)];
      claim(name, bytes.subarray(own, own + layout.size));
      bytes.copyWithin(address, own, own + layout.size);
      backs.push(() => bytes.copyWithin(own, address, address + layout.size));
    } else if (layout.members) {
      if (layout.isStruct) claim(name, value);
      layout.members.forEach((x, n) => {
        const part = Array.isArray(value) ? value[n] : value?.[x.name];
        const isPlain = x.isNumber && typeof part !== "object";
        const items = isPlain ? [part] : part;
        store(x, address, items, `${name}.${x.name}`, backs, claim);
        if (isPlain) backs.push(() => (value[Array.isArray(value) ? n : x.name] = items[0]));
      });
    } else if (layout.count === null) {
      put(machine.items(layout, address), 0, value, layout, name);
    } else if (layout.array) {
      let items = machine.items(layout, address);
      if (layout.row && value?.length % layout.row === 0) items = items.subarray(0, value.length);
      if (value?.length !== items.length) {
        const count = layout.row ? `up to ${layout.count / layout.row} rows of ${layout.row}` : layout.count;
        throw new RangeError(`${name} must be a flat sequence of ${count} integers`);
      }
      claim(name, value);
      if (value instanceof items.constructor) items.set(value);
      else for (let n = 0; n < items.length; n++) put(items, n, value[n], layout, name);
      backs.push(() => copyBack(items, value, name));
    }
  }

  return (...args) => {
    if (args.length !== parameters.length) {
      throw new TypeError(`${name} takes ${parameters.length} arguments, not ${args.length}`);
    }
    const [backs, claims] = [[], []];
    const given = parameters.flatMap(({ name, layout, isWritten }, n) => {
      const claim = (name, part) => {
        const other = claims.find((x) => (isWritten || x.isWritten) && overlap(x.part, part));
        if (other) throw new TypeError(`${other.name} and ${name} share memory that is written to: pass a copy`);
        claims.push({ name, part, isWritten });
      };
      if (isState(layout, args[n])) {
        const address = stateAt(layout, args[n], name);
        claim(name, new Uint8Array(machine.buffer, address, layout.size));
        return address;
      }
      store(layout, rooms[n], args[n], name, isWritten ? backs : [], claim);
      if ("row" in layout) return [rooms[n], args[n].length / (layout.row || 1)];
      return layout.count === null ? machine.items(layout, rooms[n])[0] : rooms[n];
    });
    const status = run(...given, ...tail);
    for (const back of backs) back();
    check(status);
    return result ? machine.value(result, tail[0], true) : undefined;
  };
}

function overlap(a, b) {
  if (!ArrayBuffer.isView(a) || !ArrayBuffer.isView(b)) return a === b && a?.length !== 0;
  const ends = [a, b].map((x) => x.byteOffset + x.byteLength);
  return a.buffer === b.buffer && Math.max(a.byteOffset, b.byteOffset) < Math.min(...ends);
}

/** Each item keeps its type where that can hold it. */
function copyBack(items, target, name) {
  for (let n = 0; n < items.length; n++) {
    const [old, item] = [target[n], items[n]];
    if (old == item) continue;
    const needsBig = Array.isArray(target) && !Number.isSafeInteger(Number(item));
    if (typeof old === "boolean" && (item == 0 || item == 1)) target[n] = item == 1;
    else target[n] = typeof old === "bigint" || needsBig ? BigInt(item) : Number(item);
    if (target[n] != item) throw new RangeError(`${name} cannot hold the ${item} that was written`);
  }
}
