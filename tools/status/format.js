// Numbers and times in words.

const number = (value) => value.toLocaleString(undefined, { maximumFractionDigits: 4 });
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const sum = (values) => values.reduce((total, value) => total + value, 0);
const money = (value) =>
  value?.toLocaleString(undefined, { minimumFractionDigits: 2, maximumFractionDigits: value < 1 ? 4 : 2 });

function clock(time, seconds = true) {
  const date = new Date(time * 1000);
  const day = date.toDateString() === new Date().toDateString() ? {} : { month: "short", day: "numeric" };
  const second = seconds ? "2-digit" : undefined;
  return date.toLocaleString(undefined, { ...day, hour: "2-digit", minute: "2-digit", second, hourCycle: "h23" });
}

function span(seconds) {
  if (seconds < 100) return `${Math.max(0, Math.round(seconds))} s`;
  if (seconds < 6000) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${(seconds / 3600).toFixed(1)} h` : `${Math.round(seconds / 86400)} days`;
}

function amounts(resources) {
  const amount = (name, value) =>
    ["memory", "object_store_memory"].includes(name) ? `${number(value / 2 ** 30)} GiB` : number(value);
  return Object.entries(resources).map(([name, value]) => `${name} ${amount(name, value)}`).join(", ");
}

