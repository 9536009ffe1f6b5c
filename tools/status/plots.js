// The history's plots. They stretch to any width while their text keeps its size.

const RANGES = [["15 min", 900], ["1 h", 3600], ["6 h", 21600], ["24 h", 86400]];
// Okabe and Ito's colours, which stay distinct to the colour-blind.
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"];
const GREY = "#8c959f";
const CANVAS = 1000;
// A running Trimtab takes a sample every minute at least.
const GAP_S = 150;

const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const percent = (share) => `${(100 * share).toFixed(2)}%`;
const steps = (first, last, step) => Array.from({ length: Math.floor((last - first) / step + 1e-9) + 1 }, (_, i) => first + i * step);

function valueAxis(peak, whole) {
  const least = (peak || 1) / 4;
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = Math.max([1, 2, 5, 10].find((factor) => factor * decade >= least) * decade, whole ? 1 : 0);
  const top = Math.ceil((peak || 1) / step) * step;
  const marks = steps(0, top, step).map((value) => {
    const y = percent(1 - value / top);
    const label = value.toLocaleString(undefined, { notation: "compact", maximumSignificantDigits: 3 });
    return [svg("line", { x2: "100%", y1: y, y2: y }), svg("text", { x: -7, y, dy: 4, "text-anchor": "end" }, label)];
  });
  return { top, marks };
}

function timeMarks(from, to) {
  const step = [60, 300, 900, 3600, 7200, 21600].find((seconds) => (to - from) / seconds <= 4);
  const zone = new Date().getTimezoneOffset() * 60;
  return steps(Math.ceil((from - zone) / step) * step + zone, to, step).map((time) => {
    const x = percent((time - from) / (to - from));
    return svg("text", { x, y: "100%", dy: 17, "text-anchor": "middle" }, clock(time, false).slice(-5));
  });
}

// The stretches of time in which Trimtab was running and `holds` held. A sample stands until the next one.
function runsOf(samples, holds) {
  const runs = [];
  let run = null;
  samples.forEach((sample, index) => {
    if (index > 0 && sample.time - samples[index - 1].time > GAP_S) run = null;
    if (holds(sample)) {
      if (!run) runs.push((run = []));
      run.push(sample);
    } else {
      run?.push({ ...run.at(-1), time: sample.time });
      run = null;
    }
  });
  return runs;
}

const inOutage = (sample) => sample.reachable === false;

// The title of the plot that is pointed at, and how far along it.
let pointer = null;

// `series` are stacked. Pointing at the plot shows `total` at that time.
function plot({ title, series, total, format = number }, samples, from, to) {
  const { top, marks } = valueAxis(Math.max(0, ...samples.map(total)), format === number);
  const x = (sample) => Math.max(0, (CANVAS * (sample.time - from)) / (to - from)).toFixed(1);
  const curves = series.map(({ colour }, index) => {
    const stack = series.slice(0, index + 1);
    const y = (sample) => (CANVAS * (1 - sum(stack.map(({ value }) => value(sample))) / top)).toFixed(1);
    return runsOf(samples, (sample) => total(sample) !== null).map((run) => {
      const edge = `M${x(run[0])} ${y(run[0])}${run.map((sample) => `H${x(sample)}V${y(sample)}`).join("")}`;
      const area = svg("path", { d: `${edge}V${CANVAS}H${x(run[0])}Z`, fill: colour, "fill-opacity": series[0].name ? 1 : 0.15 });
      return [area, !series[0].name && svg("path", { class: "edge", d: edge, stroke: colour })];
    });
  });
  const outages = runsOf(samples, inOutage).map((run) =>
    svg("path", { class: "outage", d: `M${x(run[0])} 0H${x(run.at(-1))}V${CANVAS}H${x(run[0])}Z` }));

  const share = pointer?.title === title ? pointer.share : null;
  const time = from + share * (to - from);
  const sample = share !== null && samples.findLast((earlier) => earlier.time <= time && time - earlier.time <= GAP_S);
  const reading = sample && `${total(sample) === null ? "unknown" : format(total(sample))} at ${clock(time)}`;
  const cursor = share !== null && svg("line", { class: "cursor", x1: percent(share), x2: percent(share), y2: "100%" });

  const picture = svg("svg", { class: "plot", role: "img", tabindex: 0, "data-title": title, "aria-label": `${title} over time` },
    marks, timeMarks(from, to),
    svg("svg", { viewBox: `0 0 ${CANVAS} ${CANVAS}`, preserveAspectRatio: "none" }, curves.reverse(), outages), cursor);
  const keys = series.filter(({ name }) => name).map(({ name, colour }) => html("li", {}, html("i", { style: `background: ${colour}` }), name));
  if (outages.length > 0) keys.push(html("li", {}, html("i", { class: "outage" }), "cluster unreachable"));
  return html("figure", {}, html("figcaption", {}, title, " ", html("small", {}, reading)), picture, html("ul", { class: "legend" }, keys));
}

// Once the colours run out, the least used types share a series.
function typeSeries(samples) {
  const use = new Map();
  for (const [name, count] of samples.flatMap((sample) => Object.entries(sample.by_type))) {
    use.set(name, (use.get(name) ?? 0) + count);
  }
  const names = [...use.keys()].sort((a, b) => use.get(b) - use.get(a)).slice(0, COLOURS.length).sort();
  const series = names.map((name, index) => ({
    name,
    colour: COLOURS[index],
    value: (sample) => (Object.hasOwn(sample.by_type, name) ? sample.by_type[name] : 0),
  }));
  const rest = (sample) => sample.machines - sum(series.map(({ value }) => value(sample)));
  return samples.some(rest) ? [...series, { name: "other types", colour: GREY, value: rest }] : series;
}

let chosenRange = 21600;
let redrawPlots = () => {};

function drawPlots(stored, status) {
  // The latest sample holds until now, when the status knows better whether the cluster answers.
  const to = status.updated_at;
  const present = { time: Math.max(to, stored.at(-1)?.time), reachable: status.reachable, waiting: status.waiting_count };
  const all = stored.length > 0 ? [...stored, { ...stored.at(-1), ...present }] : [];
  const from = Math.max(to - chosenRange, Math.min(all[0]?.time ?? to, to - 120));
  const samples = all.filter((sample, index) => (all[index + 1] ?? sample).time >= from);
  const single = (title, key, colour, format) => {
    const value = (sample) => sample[key];
    return { title, series: [{ colour, value }], total: value, format };
  };
  const plots = [
    { title: "Machines by type", series: typeSeries(samples), total: (sample) => sample.machines },
    single("Requests waiting", "waiting", COLOURS[1]),
    single("Cost per hour", "cost_per_hour", COLOURS[2], money),
  ];
  draw("plots", plots.map((each) => plot(each, samples, from, to)));
  draw("ranges", RANGES.map(([label, seconds]) => button(label, "range", seconds, { "aria-pressed": seconds === chosenRange })));
}

function showPlots(stored, status) {
  redrawPlots = () => drawPlots(stored, status);
  redrawPlots();
}

actions.range = (seconds) => {
  chosenRange = Number(seconds);
  redrawPlots();
};

function pointAt(picture, share) {
  pointer = picture && { title: picture.dataset.title, share: Math.min(1, Math.max(0, share)) };
  redrawPlots();
}

byId("plots").addEventListener("pointermove", ({ target, clientX }) => {
  const picture = target.closest("figure")?.querySelector(".plot");
  const { left, width } = picture?.querySelector("line").getBoundingClientRect() ?? {};
  pointAt(picture, (clientX - left) / width);
});
byId("plots").addEventListener("keydown", ({ target, key }) => {
  const step = { ArrowLeft: -0.02, ArrowRight: 0.02 }[key];
  if (step) pointAt(target, (pointer?.share ?? 1) + step);
});
for (const name of ["pointerleave", "focusout"]) byId("plots").addEventListener(name, () => pointAt(null));

