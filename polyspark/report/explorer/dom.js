// Building elements. Strings only ever become text nodes, so corpus text cannot become markup.

/** Gives a node its attributes, listeners and children, leaving out any that are false or null. */
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    // The page's policy forbids style attributes, but not this.
    else if (name === "style") Object.entries(value).forEach((pair) => node.style.setProperty(...pair));
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child !== false && child != null) node.append(child);
  return node;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const byId = (id) => document.getElementById(id);

const whole = (number) => number.toLocaleString("en");
const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
const decimal = (number, digits = 2) => number.toFixed(digits).replace(/^(-?)0\./, "$1.");
const counted = (number, one, many = `${one}s`) => `${whole(number)} ${number === 1 ? one : many}`;
const unique = (values) => [...new Set(values)];
const largest = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const sum = (values) => values.reduce((a, b) => a + b, 0);

// Steps of the golden angle keep any number of successive colours apart.
const colour = (number) => `hsl(${(212 + 137.508 * number) % 360} 62% ${[50, 42, 58][number % 3]}%)`;
const dot = (shade) => html("i", { class: "dot", style: { background: shade } });

const card = (title, aside, ...content) =>
  html("section", { class: "card" }, html("h3", {}, title, " ", html("small", {}, aside)), content);

/** A drop-down list of [value, label] pairs; hidden when there is nothing to choose. */
function chooser(label, options, onchange) {
  const choices = options.map(([value, text]) => html("option", { value }, text));
  return html("select", { "aria-label": label, hidden: options.length < 2, onchange }, choices);
}

/** Long lists are built a portion at a time. */
function portions(items, size, render, attributes) {
  const list = html("div", attributes);
  const more = html("button", { class: "more", onclick: () => extend(4 * size) });
  let shown = 0;
  function extend(by) {
    list.append(...items.slice(shown, (shown += by)).map(render));
    more.textContent = `${whole(items.length - shown)} more`;
    more.hidden = shown >= items.length;
  }
  extend(size);
  return html("div", {}, list, more);
}
