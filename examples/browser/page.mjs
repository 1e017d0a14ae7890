// Plays against the server, or plays a replay file. Both run the exported step.

import { DesyncError, Predictor, Spectator } from "./follow.mjs";
import { load } from "./skirmish.mjs";

const COLOURS = { Blue: "#0072b2", Orange: "#d55e00", Green: "#009e73" };
const TEAMS = Object.keys(COLOURS);
const [SIZE, ONE] = [200, 65536]; // of the field; and 1 in Q16.16
const MOST_LEAD = 12; // ticks. A rollback runs them all again, so this bounds a frame's work
const MOST_BEHIND = 90; // ticks. Beyond that it is quicker to ask for the state anew
const [FRAME, SLICE, SILENCE] = [1000 / 30, 25, 3000]; // milliseconds
const [canvas, output, news, take, join, example, chooser] = ["canvas", "output", "#news", "#take", "#join", "#example", "input"].map(
  (x) => document.querySelector(x),
);

const skirmish = await load();
const newSpectator = () => new Spectator(skirmish, skirmish.World, skirmish.step);
let stop = () => {};

/** `begin` gives a frame's work, and what ends it. An error ends it too, and is shown. */
function start(begin) {
  stop();
  const guarded = (run) => (event) => {
    try {
      run(event);
    } catch (error) {
      const isDesync = error instanceof DesyncError;
      halt(isDesync ? `Out of sync at tick ${error.tick}, in ${error.fields.join(", ")}.` : `Stopped: ${error.message}.`);
    }
  };
  const { frame, end } = begin(guarded);
  const timer = setInterval(guarded(frame), FRAME / 2);
  stop = () => {
    stop = () => {};
    clearInterval(timer);
    end();
    [take.hidden, join.hidden, output.textContent] = [true, false, ""];
  };
}

function halt(reason) {
  stop();
  news.textContent = reason;
}

function online(guarded) {
  const token = encodeURIComponent(sessionStorage.getItem("token") ?? "");
  const socket = new WebSocket(`ws://${location.host}/play?token=${token}`);
  const send = (message) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(message));
  let [spectator, predictor, match, order, trips] = [null, null, {}, [], []];
  let [heard, pinged, isStale] = [performance.now(), 0, true];
  const free = () => [spectator?.state, predictor?.state].forEach((x) => x?.free());

  [join.hidden, news.textContent, socket.binaryType] = [true, "Connecting to the server.", "arraybuffer"];
  socket.onclose = () => halt("The connection to the server is lost.");
  socket.onmessage = guarded(({ data }) => {
    [heard, isStale] = [performance.now(), true];
    if (typeof data !== "string") return spectator.receive(data);
    const told = JSON.parse(data);
    if ("replaced" in told) return sessionStorage.removeItem("token"), halt("Your seat has moved to another tab.");
    if ("pong" in told) trips = [heard - told.pong, ...trips.slice(0, 4)];
    if ("round" in told) {
      free();
      [spectator, match, order] = [newSpectator(), {}, []];
      predictor = new Predictor(spectator, null, told.players, 2, () => []); // an order is not repeated
    }
    if ("token" in told) sessionStorage.setItem("token", told.token);
    predictor.player = Object.assign(match, told).seat ?? null;
  });
  take.onclick = () => send({ take: true });
  canvas.onpointerdown = ({ offsetX, offsetY }) => {
    order = [offsetX, offsetY].map((x) => Math.round((x / canvas.clientWidth) * SIZE));
  };

  // A row must reach the server by its tick, so the page runs a round trip ahead of the stream.
  // The shortest of the last few counts, since the others include the page's own delays.
  function predict(until) {
    const isPlaying = predictor.player !== null && !("winner" in match);
    const lead = isPlaying ? Math.min(Math.ceil(Math.min(...trips) / 1000 / match.seconds) + 2, MOST_LEAD) : 0;
    predictor.confirm();
    while (predictor.tick < spectator.tick + lead && (order.length || performance.now() < until)) {
      if (order.length) send({ tick: predictor.tick, row: order });
      if (!predictor.advance(order.splice(0))) break;
    }
  }

  function frame() {
    const now = performance.now();
    if (now - pinged > 1000) send({ ping: (pinged = now) });
    if (now - heard > SILENCE) {
      [news.textContent, output.textContent] = [`The server has been silent for ${Math.floor((now - heard) / 1000)} s.`, ""];
    }
    if (!spectator?.state || !isStale) return;
    if (spectator.behind > MOST_BEHIND) return start(online);
    if (spectator.behind > MOST_LEAD || !predictor.state) predictor.reset();
    while (!predictor.state && spectator.behind && performance.now() < now + SLICE) spectator.advance();
    if (predictor.state || !spectator.behind) predict(now + SLICE);
    isStale = spectator.behind > 0;
    take.hidden = !(match.free && predictor.player === null);
    news.textContent = newsOf(match, spectator.state.fields.units);
    output.textContent = isStale
      ? `Catching up: ${spectator.behind} ticks behind the server.`
      : `In sync with the server at tick ${spectator.tick}. Shown ${predictor.tick - spectator.tick} ticks ahead, after ${predictor.rollbacks} corrections.`;
    draw(predictor.state ?? spectator.state);
  }

  function end() {
    socket.onclose = socket.onmessage = canvas.onpointerdown = null;
    socket.close();
    free();
  }

  return { frame, end };
}

function newsOf({ round, seat = null, winner, free }, { len, items }) {
  if (winner !== undefined) {
    const result = winner === null ? "It is a draw" : winner === seat ? "You win" : `${TEAMS[winner]} wins`;
    return `${result}. Round ${round + 1} is about to begin.`;
  }
  if (seat === null) return `Round ${round}. ${free ? "A seat is free." : "You watch until a seat is free."}`;
  const left = items.team.subarray(0, Number(len[0])).filter((x) => x === seat).length;
  return left
    ? `Round ${round}. You are ${TEAMS[seat]}, with ${left} units.`
    : `Your army, ${TEAMS[seat]}, is beaten. You play again in the next round.`;
}

function replay(name, bytes) {
  const spectator = newSpectator();
  let [due, isNew] = [performance.now(), true];

  function frame() {
    if (isNew) spectator.receive(bytes);
    if (!spectator.state) return halt(`${name} ${bytes.byteLength ? "is cut short before its first state" : "is empty"}.`);
    if (!isNew && performance.now() < due) return;
    [due, isNew] = [Math.max(due + FRAME, performance.now() - FRAME), false];
    const hasRun = spectator.advance();
    const checked = `Every tick up to ${spectator.tick} matches the recording.`;
    draw(spectator.state);
    if (hasRun) return ([news.textContent, output.textContent] = [`Playing ${name}.`, checked]);
    const checksum = spectator.state.checksum().toString(16);
    halt(`${name} ${spectator.finished ? "has ended" : "is cut short"}.`);
    output.textContent = `${checked} Its checksum is ${checksum}.`;
  }

  return { frame, end: () => spectator.state?.free() };
}

function draw(world) {
  const { units, flags } = world.fields;
  const { position, team } = units.items;
  const [pen, colours] = [canvas.getContext("2d"), Object.values(COLOURS)];
  const square = (points, n, side, colour) => {
    const [x, y] = [0, 1].map((axis) => ((points[2 * n + axis] / ONE) * canvas.width) / SIZE);
    pen.fillStyle = colour;
    pen.fillRect(x - side / 2, y - side / 2, side, side);
  };
  pen.clearRect(0, 0, canvas.width, canvas.height);
  for (let n = 0; n < units.len[0]; n++) square(position, n, 4, colours[team[n]]);
  colours.forEach((colour, n) => (square(flags, n, 16, "#222"), square(flags, n, 12, colour)));
}

async function play(name, source) {
  try {
    const bytes = await (await source).arrayBuffer();
    start(() => replay(name, bytes));
    join.hidden = false;
  } catch (error) {
    halt(`${name} cannot be read: ${error.message}.`);
  }
}

join.onclick = () => start(online);
example.onclick = () => play("the example replay", fetch("example.fxr"));
chooser.onchange = async () => {
  const [file] = chooser.files;
  if (file) await play(file.name, file);
  chooser.value = ""; // so that the same file can be chosen again
};
start(online);
