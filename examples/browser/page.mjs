// Plays against the server, or plays a replay file. Both run the exported step.

import { Predictor, Spectator } from "./follow.mjs";
import { load } from "./skirmish.mjs";

const COLOURS = { blue: "#0072b2", orange: "#d55e00", green: "#009e73" };
const [SIZE, ONE] = [200, 65536]; // of the field; and 1 in Q16.16
const [canvas, output, help] = ["canvas", "output", "#help"].map((x) => document.querySelector(x));

const skirmish = await load();
const newSpectator = () => new Spectator(skirmish, skirmish.World, skirmish.step);
let stop = online();

document.querySelector("input").onchange = async ({ target }) => {
  const [file] = target.files;
  if (!file) return;
  const bytes = await file.arrayBuffer();
  stop();
  stop = replay(file.name, bytes);
};

function online() {
  const [spectator, socket] = [newSpectator(), new WebSocket(`ws://${location.host}/play`)];
  let [predictor, order, lead, timer, ticksASecond] = [null, [], 2];
  socket.binaryType = "arraybuffer";
  socket.onclose = () => (help.textContent = "The server has gone.");
  socket.onmessage = guarded(({ data }) => {
    if (typeof data !== "string") return spectator.receive(data), play();
    const { pong, seat, players, seconds } = JSON.parse(data);
    if (pong !== undefined) return (lead = Math.ceil(((performance.now() - pong) / 1000) * ticksASecond) + 2);
    const ping = () => socket.send(JSON.stringify({ ping: performance.now() }));
    [ticksASecond, timer] = [1 / seconds, setInterval(ping, 1000)];
    predictor = new Predictor(spectator, seat, players, 2, () => []); // an order is not repeated
    help.textContent =
      seat === null ? "All seats are taken: you watch." : `You are ${Object.keys(COLOURS)[seat]}. Click to move your flag.`;
    ping();
  });
  canvas.onpointerdown = ({ offsetX, offsetY }) => {
    order = [offsetX, offsetY].map((x) => Math.round((x / canvas.clientWidth) * SIZE));
  };

  // A row must reach the server by its tick, so the page runs a round trip ahead of the stream.
  function play() {
    predictor.confirm();
    while (predictor.state && predictor.tick < spectator.tick + lead) {
      const row = predictor.player === null ? [] : order;
      if (row.length) socket.send(JSON.stringify({ tick: predictor.tick, row }));
      order = [];
      if (!predictor.advance(row)) break;
    }
    const ahead = `${predictor.tick - spectator.tick} ahead, ${predictor.rollbacks} rollbacks`;
    show(predictor.state, `tick ${spectator.tick} checked, ${ahead}`);
  }

  return () => {
    socket.onclose = socket.onmessage = canvas.onpointerdown = null;
    clearInterval(timer);
    socket.close();
    for (const state of [spectator.state, predictor?.state]) state?.free();
  };
}

function replay(name, bytes) {
  const spectator = newSpectator();
  help.textContent = `Playing ${name}.`;
  const frame = guarded(() => {
    if (bytes) spectator.receive(bytes);
    bytes = null;
    if (spectator.advance()) return show(spectator.state, `tick ${spectator.tick} checked`);
    const ending = spectator.finished ? "the end" : "cut short";
    show(spectator.state, `tick ${spectator.tick} checked, ${ending}, checksum ${spectator.state?.checksum().toString(16)}`);
    clearInterval(timer);
  });
  const timer = setInterval(frame, 1000 / 30);
  return () => (clearInterval(timer), spectator.state?.free());
}

/** A desync or a damaged stream ends the game, and is shown. */
function guarded(run) {
  return (event) => {
    try {
      run(event);
    } catch (error) {
      stop();
      output.textContent = `Error: ${error.message}`;
    }
  };
}

function show(world, status) {
  output.textContent = status;
  if (!world) return;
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
