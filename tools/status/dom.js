// Builds and updates the page. Every string goes into it as a text node.

const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const note = (...children) => html("p", {}, children);
const heading = (text) => html("h2", {}, text);

// A column is its heading, what it shows of a row, and a class.
function tableRow(row, columns, attributes = {}) {
  const cell = ([label, show, style = ""]) => {
    const content = show(row);
    const shown = typeof content === "number" ? number(content) : content || "–";
    return html("td", { class: content ? style : `${style} nothing`, "data-label": label }, shown);
  };
  return html("tr", attributes, columns.map(cell));
}

function table(rows, ...columns) {
  const headings = columns.map(([label, , style = ""]) => html("th", { class: style, scope: "col" }, label));
  const body = rows.map((row) => tableRow(row, columns));
  return rows.length > 0 && html("table", {}, html("thead", {}, html("tr", {}, headings)), html("tbody", {}, body));
}

const folded = (summary, ...children) => html("details", {}, html("summary", {}, summary), children);

// By name: what a button does, given its subject.
const actions = {};
const button = (label, action, subject = "", attributes = {}) =>
  html("button", { type: "button", "data-action": action, "data-subject": subject, ...attributes }, label);
document.addEventListener("click", ({ target }) => {
  const { action, subject } = target.closest("[data-action]")?.dataset ?? {};
  actions[action]?.(subject);
});

// Changes only what differs, so that the focus, a selection and an open fold stay. Nodes of a kind are paired in order,
// and `data-key` makes a kind of its own, so a button never comes to stand for another worker.
function update(shown, wanted) {
  const kind = (node) => `${node.nodeName} ${node.dataset?.key}`;
  const spare = new Map([...shown.childNodes].map((node) => [kind(node), []]));
  for (const node of shown.childNodes) spare.get(kind(node)).push(node);
  const pairs = [...wanted.childNodes].map((fresh) => [spare.get(kind(fresh))?.shift() ?? fresh, fresh]);
  for (const node of [...spare.values()].flat()) node.remove();
  pairs.forEach(([node, fresh], index) => {
    if (shown.childNodes[index] !== node) shown.insertBefore(node, shown.childNodes[index] ?? null);
    if (node.isEqualNode(fresh)) return;
    if (node instanceof Text) return void (node.data = fresh.data);
    for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
      if (name === "open") continue;
      if (fresh.hasAttribute(name)) node.setAttribute(name, fresh.getAttribute(name));
      else node.removeAttribute(name);
    }
    update(node, fresh);
  });
}

function draw(id, ...content) {
  const focused = document.activeElement;
  update(byId(id), html("div", {}, content));
  // A row that has moved has lost it.
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
}

