// Money spent, a bar for each day, and what the strategies are thought to have saved.

const SPENDING_REFRESH_S = 60;
const DAY_MS = 86400000;
const FEWEST_DAYS = 7;

// Without the gaps that days with no workers leave.
function everyDay(rows) {
  const costs = new Map(rows.map(({ key, cost }) => [Date.parse(key), cost]));
  const last = Math.max(...costs.keys());
  const first = Math.min(...costs.keys(), last - (FEWEST_DAYS - 1) * DAY_MS);
  const name = (time) => new Date(time).toLocaleDateString(undefined, { month: "short", day: "numeric", timeZone: "UTC" });
  return steps(first, last, DAY_MS).map((time) => ({ name: name(time), cost: costs.get(time) ?? 0 }));
}

function spendingPlot(days) {
  const { top, marks } = valueAxis(Math.max(...days.map(({ cost }) => cost)), false);
  const width = 1 / days.length;
  const bars = days.map(({ name, cost }, index) =>
    svg("rect", { x: percent((index + 0.1) * width), width: percent(0.8 * width), y: percent(1 - cost / top), height: percent(cost / top), fill: COLOURS[2] },
      svg("title", {}, `${name}: ${money(cost)}`)));
  const labels = days.map(({ name }, index) => (days.length - 1 - index) % Math.ceil(days.length / 4) === 0 &&
    svg("text", { x: percent((index + 0.5) * width), y: "100%", dy: 17, "text-anchor": "middle" }, name));
  return html("figure", {}, html("figcaption", {}, "By day, in UTC"),
    svg("svg", { class: "bars", role: "img", "aria-label": "Money spent by day" }, marks, labels, bars));
}

function spending({ total, rows, estimated_savings: savings }) {
  const days = rows.length > 0 ? everyDay(rows) : [];
  const byStrategy = savings?.rows.map(({ key, cost }) => `${key} ${money(cost)}`).join(", ");
  return [
    note(html("b", {}, money(total)), " in the last 30 days.",
      byStrategy && [" The strategies saved about ", html("b", {}, money(savings.total)), `, which is an estimate: ${byStrategy}.`]),
    days.length > 0 && [
      spendingPlot(days),
      folded("Each day", table(days.reverse(), ["Day", (day) => day.name], ["Spent", (day) => money(day.cost), "number"])),
    ],
  ];
}

const loadSpending = paced(() => SPENDING_REFRESH_S, async () => {
  const failed = (error) => note(`It could not be read: ${error.message}`);
  draw("spending", heading("Money spent"), await call("v1/cost?by=day&since=30d").then(spending, failed));
});

