// Follows a `Rollback.broadcast()` or a replay file in JavaScript, and predicts one player's input.
// It needs a module from `fx.Export`, and works in browsers and Node.

export class ReplayError extends Error {}

export class DesyncError extends Error {
  constructor(tick, fields) {
    super(`desync at tick ${tick}, in ${fields.join(", ")}`);
    Object.assign(this, { tick, fields });
  }
}

const SIGNATURE = "\x92\xacfxjit replay";
const [OPENING, HEAD, TAIL] = [15, 11, 9]; // bytes

/** As Python's `sim.Spectator`. `State` is one of the module's classes, and `step` its function. */
export class Spectator {
  state = null; // until the first has come
  tick = null;
  metadata = {};
  #bytes = new Uint8Array(0); // those from `#at` on are yet to be read
  #at = 0;
  #chain = null;
  #fields = [];
  #waiting = [];
  #hasEnded = false;
  #failure = null;

  constructor(module, State, step) {
    Object.assign(this, { hash: module.hash, State, step });
  }

  get behind() {
    return this.#waiting.length;
  }

  get finished() {
    return this.#hasEnded && !this.behind;
  }

  /** The next bytes, in pieces of any size. Damage is a `ReplayError`. */
  receive(piece) {
    const kept = this.#bytes.subarray(this.state ? this.#at : 0); // `load` needs the whole opening
    this.#at -= this.#bytes.length - kept.length;
    this.#bytes = new Uint8Array(kept.length + piece.byteLength);
    this.#bytes.set(kept);
    this.#bytes.set(new Uint8Array(piece), kept.length);
    for (let record; (record = this.#nextRecord()); ) this.#take(...record);
  }

  /** Runs and checks one tick, and returns its inputs; or null if none has come. */
  advance() {
    if (this.#failure) throw this.#failure;
    if (!this.behind) return null;
    const [shape, stored, checksums] = this.#waiting.shift();
    const [inputs, wanted] = [inputsOf(shape, stored), int64s(checksums)];
    try {
      this.step(this.state, inputs);
    } catch (error) {
      throw (this.#failure = error); // the state is half written
    }
    this.tick++;
    const found = new BigInt64Array(this.state.checksums().buffer);
    const wrong = this.#fields.filter((_, n) => found[n] !== wanted[n]);
    if (wrong.length) throw (this.#failure = new DesyncError(this.tick, wrong));
    return inputs;
  }

  #nextRecord() {
    if (this.#chain === null) {
      const opening = this.#bytes.subarray(0, OPENING);
      const isOurs = SIGNATURE.startsWith(String.fromCharCode(...opening.subarray(0, OPENING - 1)));
      if (!isOurs || opening[OPENING - 1] > 4) throw new ReplayError("not a fxjit replay, or a later one");
      if (opening.length < OPENING) return null;
      [this.#chain, this.#at] = [this.hash(opening), OPENING];
    }
    const rest = new DataView(this.#bytes.buffer, this.#at);
    if (this.#hasEnded && rest.byteLength) throw new ReplayError("damaged: there is more after its end");
    if (rest.byteLength < HEAD) return null;
    const size = rest.getUint32(2);
    const isFrame = rest.getUint16(0) === 0x93ce && rest.getUint8(6) === 0xc6;
    if (!isFrame || rest.getUint32(7) !== size) throw new ReplayError("damaged: a frame has no head");
    if (rest.byteLength < HEAD + size + TAIL) return null;
    const payload = new Uint8Array(rest.buffer, this.#at + HEAD, size);
    const chain = this.hash(payload, this.#chain);
    if (rest.getUint8(HEAD + size) !== 0xcf || rest.getBigUint64(HEAD + size + 1) !== chain) {
      throw new ReplayError("damaged: a frame does not match its hash");
    }
    [this.#chain, this.#at] = [chain, this.#at + HEAD + size + TAIL];
    return unpacked(payload);
  }

  #take(kind, ...parts) {
    if (kind === "tick") this.#waiting.push(parts);
    else if (kind === "fields") this.#fields = parts[0].map(([name]) => name);
    else if (kind === "start") this.metadata = JSON.parse(parts[1]);
    else if (kind === "end") this.#hasEnded = true;
    else if (!this.state) {
      try {
        [this.state, this.tick] = [this.State.load(this.#bytes), Number(parts[0])];
      } catch (error) {
        this.#at = this.#chain = 0; // so that every later piece is refused too
        throw new ReplayError(error.message);
      }
    }
  }
}

/** Runs ahead of a spectator on one player's own rows, and rolls back when a tick proves it wrong.
 * Another player's row is `predict(its row of the tick before)`: by default the same.
 * An error of the step in a predicted tick is not the game's: it waits for the real rows. */
export class Predictor {
  state = null; // to draw. It is null until the spectator has one
  tick = null;
  rollbacks = 0;
  #own = new Map(); // rows by tick
  #guesses = []; // the inputs that have been run beyond the spectator's tick
  #confirmed; // the inputs of the spectator's last tick
  #isWaiting = false; // a guess has made the step throw

  constructor(spectator, player, players, width, predict = (row) => row) {
    Object.assign(this, { spectator, player, players, width, predict });
    this.#confirmed = new BigInt64Array(players * width);
  }

  /** Takes in all the ticks that have come. */
  confirm() {
    const { spectator } = this;
    const before = spectator.tick;
    let isRight = this.state !== null && !this.#isWaiting;
    for (let inputs; (inputs = spectator.advance()); this.#confirmed = inputs) {
      const guess = this.#guesses.shift();
      this.rollbacks += isRight && guess !== undefined && guess.some((x, n) => x !== inputs[n]);
      isRight &&= guess?.every((x, n) => x === inputs[n]);
      this.#own.delete(spectator.tick - 1);
    }
    if (isRight || !spectator.state || (this.#isWaiting && spectator.tick === before)) return;
    this.#isWaiting = !this.#rollBack();
  }

  /** Forgets all that it has predicted. The spectator may then run alone, until the next `confirm`. */
  reset() {
    this.state?.free();
    [this.state, this.tick, this.#guesses, this.#isWaiting] = [null, null, [], false];
    this.#own.clear();
  }

  /** Runs one more tick, on this player's row for `tick`. False: wait for the spectator's next. */
  advance(row) {
    if (this.#isWaiting) return false;
    this.#own.set(this.tick, row);
    this.#isWaiting = !this.#run(this.state, this.tick);
    if (this.#isWaiting) this.#rollBack(); // the state is half written
    else this.tick++;
    return !this.#isWaiting;
  }

  /** Runs again from the spectator's state. If the step throws, `state` stays as it was. */
  #rollBack() {
    let [state, tick] = [this.spectator.state.copy(), this.spectator.tick];
    this.#guesses = [];
    try {
      for (; tick < (this.tick ?? 0); tick++) if (!this.#run(state, tick)) return false;
      [this.state, this.tick, state] = [state, tick, this.state];
      return true;
    } finally {
      state?.free();
    }
  }

  #run(state, tick) {
    const [last, { width }] = [this.#guesses.at(-1) ?? this.#confirmed, this];
    const inputs = new BigInt64Array(last.length);
    for (let n = 0; n < this.players; n++) {
      const row = n === this.player ? this.#own.get(tick) : this.predict(last.slice(n * width, (n + 1) * width));
      inputs.set(Array.from(row ?? [], BigInt), n * width);
    }
    try {
      this.spectator.step(state, inputs.slice());
    } catch {
      return false;
    }
    this.#guesses.push(inputs);
    return true;
  }
}

function int64s(bytes) {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  return BigInt64Array.from({ length: bytes.length / 8 }, (_, n) => view.getBigInt64(8 * n, true));
}

/** Flat, with the zeros that short rows leave out. */
function inputsOf(shape, stored) {
  if (!Array.isArray(stored)) return int64s(stored);
  const inputs = new BigInt64Array(shape.reduce((size, n) => size * Number(n), 1));
  stored.forEach((row, n) => inputs.set(row, (n * inputs.length) / stored.length));
  return inputs;
}

/** As much of MessagePack as a replay has. Integers are BigInts. */
function unpacked(bytes) {
  let at = 0;
  const take = (size) => bytes.subarray(at, (at += size));
  const number = (size) => take(size).reduce((x, byte) => (x << 8n) | BigInt(byte), 0n);
  const length = (size) => Number(number(size));
  const text = (size) => new TextDecoder().decode(take(size));
  const list = (count) => Array.from({ length: Math.min(count, bytes.length) }, next);

  function next() {
    const code = bytes[at++];
    if (code < 0x80 || code >= 0xe0) return BigInt.asIntN(8, BigInt(code));
    if (code >= 0x90 && code < 0xa0) return list(code - 0x90);
    if (code >= 0xa0 && code < 0xc0) return text(code - 0xa0);
    if (code >= 0xc4 && code < 0xc7) return take(length(1 << (code - 0xc4))).slice();
    if (code >= 0xcc && code < 0xd0) return number(1 << (code - 0xcc));
    if (code >= 0xd0 && code < 0xd4) return BigInt.asIntN(8 << (code - 0xd0), number(1 << (code - 0xd0)));
    if (code >= 0xd9 && code < 0xdc) return text(length(1 << (code - 0xd9)));
    if (code >= 0xdc && code < 0xde) return list(length(2 << (code - 0xdc)));
    throw new ReplayError("a record holds what no replay does");
  }
  return next();
}
