// Fetches the status and shows it. Every string goes into the page as a text node.

const REFRESH_MS = 2000;
const HISTORY_REFRESH_S = 10;
const STALE_AFTER_S = 15;
const MOST_TYPES = 12;
const RECENT = 6;

const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const note = (...children) => html("p", {}, children);
const heading = (text) => html("h2", {}, text);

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

// A column is its heading, what it shows of a row, and a class.
function table(rows, ...columns) {
  const cell = (row, [label, show, style = ""]) => {
    const content = show(row);
    const shown = typeof content === "number" ? number(content) : content || "–";
    return html("td", { class: content ? style : `${style} nothing`, "data-label": label }, shown);
  };
  const headings = columns.map(([label, , style = ""]) => html("th", { class: style, scope: "col" }, label));
  const body = rows.map((row) => html("tr", {}, columns.map((column) => cell(row, column))));
  return rows.length > 0 && html("table", {}, html("thead", {}, html("tr", {}, headings)), html("tbody", {}, body));
}

const folded = (summary, ...children) => html("details", {}, html("summary", {}, summary), children);

// A part is drawn again only when its data change, so that a selection or an open fold stays.
const drawn = new Map();
function draw(id, data, build) {
  const signature = JSON.stringify(data ?? null);
  if (drawn.get(id) === signature) return;
  drawn.set(id, signature);
  const part = byId(id);
  const folds = () => [...part.querySelectorAll("details")];
  const key = (fold) => fold.closest("[data-key]")?.dataset.key;
  const wasOpen = new Map(folds().map((fold) => [key(fold), fold.open]));
  part.replaceChildren();
  if (data) filled(part, {}, [build(data)]);
  for (const fold of folds()) fold.open = wasOpen.get(key(fold)) ?? fold.open;
}

function figures({ types, limits, cost, waiting }) {
  const total = (stage) => sum(types.map((type) => type[stage]));
  const figure = (label, value, aside) => html("div", {}, html("small", {}, label), html("b", {}, value, " ", aside));
  const aside = (text) => html("small", { style: "font-size: .85rem" }, text);
  const unpriced = types.some((type) => type.cost_per_hour === null && Object.keys(type.states).length > 0);
  const costAside = unpriced ? "and unpriced workers" : limits.cost_per_hour !== null && `of ${money(limits.cost_per_hour)}`;
  return [
    figure("Workers running", number(total("running")), limits.max_workers !== null && aside(`of ${number(limits.max_workers)}`)),
    figure("On the way", number(total("queued") + total("starting"))),
    figure("Requests waiting", number(waiting)),
    figure("Cost per hour", money(cost), costAside && aside(costAside)),
  ];
}

function shadow({ since, would, actual }) {
  const sides = [{ title: "Trimtab would", ...would }, { title: "What happened", ...actual }];
  return [
    heading("Shadow run"),
    table(sides,
      [`Since ${clock(since)}`, (side) => side.title],
      ["Cost", (side) => money(side.cost), "number"],
      ["Per hour now", (side) => money(side.cost_per_hour), "number"],
      ["Launches", (side) => side.launches, "number"],
      ["Removals", (side) => side.removals, "number"],
      ["Nodes now", (side) => Object.entries(side.nodes).map(([type, count]) => `${count} × ${type}`).join(", "), "long"]),
    note("This run changes nothing. The rest of the page shows the cluster as it would be."),
  ];
}

function nodes(types) {
  const stage = (label, key) => [label, (type) => type[key], "number"];
  const tableOf = (rows) => table(rows,
    ["Type", (type) => type.name],
    ["Provider", (type) => type.provider],
    stage("Queued", "queued"), stage("Starting", "starting"), stage("Running", "running"), stage("Leaving", "leaving"),
    ["Limit", (type) => type.max_workers !== null && number(type.max_workers), "number"],
    ["Price", (type) => money(type.price), "number"],
    ["Per hour", (type) => type.cost_per_hour && money(type.cost_per_hour), "number"]);
  const hidden = (type) => types.length > MOST_TYPES && Object.keys(type.states).length === 0;
  const unused = types.filter(hidden);
  return [
    heading("Nodes"),
    types.length === 0 && note("There are no node types yet."),
    tableOf(types.filter((type) => !hidden(type))),
    unused.length > 0 && folded(`${counted(unused.length, "type")} with no workers`, tableOf(unused)),
  ];
}

function waiting({ rows, more, reachable }) {
  const why = (row) => html("span", { class: row.infeasible ? "error" : row.unmet ? "warning" : "" }, row.reason);
  return [
    heading("Waiting"),
    table(rows,
      ["Request", (row) => (row.kind === "demand" ? "" : `${row.kind} of `) + row.request],
      ["Count", (row) => row.count, "number"],
      ["Why", why, "long"]) || note(reachable ? "Nothing is waiting." : "Unknown while the cluster is unreachable."),
    more > 0 && note(`And ${number(more)} more.`),
  ];
}

function avoided({ rows, now }) {
  const when = (time) => time !== null && [clock(time), " ", html("small", {}, `in ${span(time - now)}`)];
  return [
    heading("Types being avoided"),
    table(rows,
      ["Type", (row) => row.type],
      ["Next try", (row) => (row.blocked ? when(row.retry_at) : "as a last resort"), "short"],
      ["Back to normal", (row) => when(row.until), "short"],
      ["Why", (row) => row.reason, "long"]),
  ];
}

function strategies(rows) {
  return rows.length > 0 && [
    heading("Strategies"),
    table(rows,
      ["Strategy", (row) => row.strategy],
      ["Subject", (row) => row.subject],
      ["Saves", (row) => row.saving !== 0 && money(row.saving), "number"],
      ["Why", (row) => row.reason, "long"]),
  ];
}

function requesters(rows) {
  return rows.length > 0 && [
    heading("Requesters"),
    table(rows,
      ["Requester", (row) => row.id],
      ["Priority", (row) => String(row.priority), "number"],
      ["Expires in", (row) => span(row.expires_in_s), "number"],
      ["Requested", (row) => [amounts(row.requested), row.request_remaining && "whatever is left"].filter(Boolean).join(", and "), "long"],
      ["Allocated", (row) => amounts(row.allocated) || "nothing", "long"]),
  ];
}

// Newest first, with all but the first few folded away.
function journal(title, entries, show) {
  const entry = (item, index) =>
    html("div", { class: "entry", "data-key": `${item.time} ${item.action}` },
      html("time", {}, clock(item.time)), html("div", {}, show(item, index)));
  const all = [...entries].reverse().map(entry);
  const earlier = all.slice(RECENT);
  return [
    heading(title),
    all.length === 0 && note("None yet."),
    all.slice(0, RECENT),
    earlier.length > 0 && folded(`${earlier.length} earlier`, earlier),
  ];
}

function decision(made, index) {
  const launch = made.action === "launch";
  const reasons = (rows) => rows.map((row) => note(html("b", {}, `${row.type}: `), row.reason));
  const passedOver = made.passed_over.length > 0 && folded("Passed over", reasons(made.passed_over));
  if (passedOver) passedOver.open = index === 0;
  return [
    html("b", {}, { launch: "Launch ", remove: "Remove ", replace: "Replace " }[made.action], made.nodes.map((row) => `${row.count} × ${row.type}`).join(", ")),
    made.cost_per_hour > 0 && html("small", {}, ` ${launch ? "+" : "−"}${money(made.cost_per_hour)} an hour`),
    reasons(made.nodes),
    passedOver,
  ];
}

const event = ({ level, message }) => html("p", { class: level }, message);

function plugins({ active = [], set_aside: setAside = [], refused = [] }) {
  const column = (label, key, style) => [label, (row) => row[key], style];
  const [kind, file, reason] = [column("Kind", "kind", "short"), column("File", "file", "long"), column("Why", "reason", "long")];
  return [
    heading("Plugins"),
    table(setAside, column("Set aside", "name"), kind, column("Replaced by", "replaced_by"), reason, file),
    table(refused, column("Refused", "file"), reason),
    folded(`${active.length} in use`, table(active, column("Plugin", "name"), kind, column("Version", "version", "short"), file)),
  ];
}

const configuration = ({ file, loaded_at: loaded }) => [heading("Configuration"), note(`${file}, loaded ${clock(loaded)}.`)];

function problems(status) {
  const { error, needs_restart: needsRestart = [] } = status.configuration ?? {};
  const setAside = status.plugins?.set_aside ?? [];
  return [
    status.now - status.updated_at > STALE_AFTER_S && ["error", `The loop last turned at ${clock(status.updated_at)}.`],
    ...status.alarms.map((alarm) => ["error", alarm]),
    error && ["warning", `The latest edit of the configuration was refused, and the one before it stays in force.\n${error}`],
    needsRestart.length > 0 && ["warning", `It takes a restart to change ${needsRestart.join(", ")}.`],
    ...setAside.map((plugin) => ["warning", `The ${plugin.kind} ${plugin.name} has been set aside.`]),
  ].filter(Boolean);
}

function showState(level, text, alarms) {
  byId("state").className = level;
  draw("state", text, String);
  draw("alarms", alarms, (rows) => rows.map(([style, message]) => html("p", { class: style }, message)));
}

function show(status) {
  const alarms = problems(status);
  if (!status.reachable) showState("error", "Cluster unreachable", alarms);
  else if (alarms.length > 0) showState("warning", "Needs attention", alarms);
  else if (status.shadow) showState("good", "Watching as a shadow", alarms);
  else showState(status.in_charge ? "good" : "warning", status.in_charge ? "In charge" : "Not yet in charge", alarms);

  document.title = status.name ? `${status.name} · Trimtab` : "Trimtab";
  draw("name", status.name || "Trimtab", String);
  draw("since", `Trimtab has been running for ${span(status.now - status.started_at)}`, String);
  const { node_types: types, limits, now } = status;
  draw("figures", { types, limits, cost: status.cost_per_hour, waiting: status.waiting_count }, figures);
  draw("shadow", status.shadow, shadow);
  draw("nodes", types, nodes);
  draw("waiting", { rows: status.waiting, more: status.waiting_rows_left_out, reachable: status.reachable }, waiting);
  draw("avoided", status.avoided.length > 0 && { rows: status.avoided, now }, avoided);
  draw("strategies", status.strategies, strategies);
  draw("requesters", status.requesters, requesters);
  draw("decisions", status.decisions, (entries) => journal("Decisions", entries, decision));
  draw("events", status.events, (entries) => journal("Events", entries, event));
  draw("plugins", status.plugins, plugins);
  draw("configuration", status.configuration, configuration);
}

class Unauthorised extends Error {}

async function get(path) {
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const reply = await fetch(path, { headers, signal: AbortSignal.timeout(15000) });
  if (reply.status === 401) throw new Unauthorised();
  if (!reply.ok) throw new Error(`status ${reply.status}`);
  return reply.json();
}

const main = document.querySelector("main");
let history = { samples: [], fetched: 0 };

function askForToken() {
  byId("refusal").textContent = sessionStorage.getItem("token") ? "That token was refused." : "";
  sessionStorage.removeItem("token");
  showState("", "", []);
  main.hidden = true;
  byId("sign-in").hidden = false;
  byId("token").focus();
}

async function refresh() {
  // A tab in the background asks once, and then waits to be seen.
  if (document.hidden && !main.hidden) return setTimeout(refresh, REFRESH_MS);
  try {
    // Relative addresses work behind a proxy's path prefix too.
    const status = await get("v1/status");
    if (Math.abs(status.now - history.fetched) >= HISTORY_REFRESH_S) {
      history = { ...(await get("v1/history")), fetched: status.now };
    }
    show(status);
    showPlots(history.samples, status);
    main.hidden = false;
    main.className = "";
  } catch (error) {
    if (error instanceof Unauthorised) return askForToken();
    main.className = "stale";
    showState("error", "No answer", [["error", `Trimtab does not answer (${error.message}). Trying again.`]]);
  }
  setTimeout(refresh, REFRESH_MS);
}

byId("sign-in").addEventListener("submit", (submission) => {
  submission.preventDefault();
  sessionStorage.setItem("token", byId("token").value.trim());
  byId("sign-in").reset();
  byId("sign-in").hidden = true;
  refresh();
});

refresh();
