// Six everyday jobs. Arguments: SEED ROUNDS SCALE.
"use strict";
let state, scale;

function below(limit) {
  state ^= state << 13;
  state ^= state >>> 17;
  state ^= state << 5;
  return (state >>> 1) % limit;
}

function check(holds, what) {
  if (!holds) throw new Error(`failed: ${what}`);
}

const mix = (sum, value) => (sum * 31 + value) >>> 0;
const times = (length, make) => Array.from({length}, (_, i) => make(i));
const syllables = ["an", "ber", "con", "de", "el", "for", "ing", "ka", "ly", "no", "re", "ter"];
const word = () => syllables[below(12)] + syllables[below(1 + below(12))];

// Writes a log, takes it apart with regular expressions, and ranks its paths.
function logs() {
  const line = i => `${String(i).padStart(4, "0")} GET /${word()}?n=${below(5000)} (${word()})`;
  const text = times(scale >> 1, line).join("\n"), bytes = new Map();
  for (const [, path, size] of text.matchAll(/^\d+ (?:GET|PUT) ([a-z/]+)\?n=(\d+)/gm))
    bytes.set(path, (bytes.get(path) ?? 0) + Number(size));
  const ranked = [...bytes].sort(([a, x], [b, y]) => y - x || (a < b ? -1 : 1));
  const edited = text.replace(/\((\w)(\w*)\)/g, (_, first, rest) => first.toUpperCase() + rest);
  check(edited.split("\n").length === scale >> 1, "lines");
  return ranked.reduce((sum, [path, size]) => mix(sum, size + path.charCodeAt(1)), edited.length);
}

// Sends records through JSON, then filters and groups them.
function orders() {
  const order = id => ({id, city: word(), items: times(1 + below(3), () => ({cost: below(900)}))});
  const text = JSON.stringify(times(scale >> 2, order)), parsed = JSON.parse(text), totals = {};
  check(JSON.stringify(parsed) === text, "JSON");
  for (const {city, items} of parsed.filter(o => o.id % 7).map(o => ({...o, seen: true})))
    totals[city] = items.reduce((sum, item) => sum + item.cost, totals[city] || 0);
  return Object.keys(totals).sort().reduce((sum, city) => mix(sum, totals[city]), text.length);
}

class Station {
  constructor() { this.links = []; this.distance = Infinity; }
  get delay() { return 1; }
  *[Symbol.iterator]() { yield* this.links; }
}
class Junction extends Station {
  get delay() { return super.delay + this.links.length; }
}

// Shortest paths in a graph of objects, whose cycles are left to the collector.
function network() {
  const stations = times(scale >> 2, i => i % 3 ? new Station() : new Junction());
  stations.forEach((station, i) => {
    for (const next of [(i + 1) % stations.length, below(stations.length), below(i + 1)])
      station.links.push({to: stations[next], length: 1 + below(20)});
  });
  stations[0].distance = 0;
  for (const queue = [stations[0]]; queue.length;) {
    const from = queue.shift();
    for (const {to, length} of from) {
      const distance = from.distance + from.delay + length;
      if (distance >= to.distance) continue;
      to.distance = distance;
      queue.push(to);
    }
  }
  check(stations.every(station => Number.isFinite(station.distance)), "reaching every station");
  return stations.reduce((sum, station) => mix(sum, station.distance), 0);
}

// Returns a random formula both as source and as a closure.
function formula(depth) {
  if (depth === 0) {
    const constant = below(100);
    return constant < 50 ? ["x", x => x] : [`${constant}`, () => constant];
  }
  const [a, f] = formula(depth - 1), [b, g] = formula(below(depth));
  switch (below(3)) {
    case 0: return [`(${a} + ${b})`, x => f(x) + g(x)];
    case 1: return [`(${a} ^ ${b})`, x => f(x) ^ g(x)];
    default: return [`(${a} * ${b} % 1009)`, x => f(x) * g(x) % 1009];
  }
}

function formulas() {
  return times(scale >> 6, () => formula(7)).reduce((sum, [source, closure]) => {
    const compiled = new Function("x", `return ${source};`);
    for (let x = 1; x <= 20; x++) check(compiled(x) === closure(x), source);
    return mix(sum, compiled(0));
  }, 0);
}

// Smooths a typed array of floats, and folds it into a big integer.
function signal() {
  const series = new Float64Array(scale).map(() => Math.sqrt(below(10000)));
  for (let pass = 0; pass < 10; pass++)
    for (let i = 1; i < scale - 1; i++)
      series[i] = (series[i - 1] + 2 * series[i] + series[i + 1]) / 4;
  const digits = series.sort().reduce((big, value) => big * 100n + BigInt(Math.floor(value)), 0n);
  return Number(digits % 4294967291n);
}

// Async workers draw on one budget, and some requests throw.
async function workers() {
  let budget = 20 * scale;
  const spend = async cost => {
    if (cost > budget) throw new RangeError("over budget");
    return budget -= cost;
  };
  const sums = await Promise.all(times(8, async sum => {
    for (let i = 0; i < scale >> 4; i++) sum = mix(sum, await spend(below(90)).catch(() => 1));
    return sum;
  }));
  return sums.reduce(mix);
}

async function main(seed, rounds, size) {
  [state, scale] = [Number(seed), Number(size)];
  const lines = [];
  for (const job of [logs, orders, network, formulas, signal, workers]) {
    let sum = 0;
    for (let round = 0; round < Number(rounds); round++) sum = mix(sum, await job());
    lines.push(`${job.name}: checksum ${sum.toString(16).padStart(8, "0")}`);
  }
  return lines.join("\n");
}
