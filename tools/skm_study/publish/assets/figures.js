// The two figures that respond. Each replaces its still version, and draws the tables that the
// notebook stored. A classic script, since a browser refuses modules in a page opened from disk.
"use strict";

const CLASS_NAMES = ["Not in the ring (0)", "In the ring (1)"];

function add(parent, tag, attributes = {}, text = "") {
  const isSvg = tag === "svg" || parent instanceof SVGElement;
  const child = isSvg
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  child.textContent = text;
  return parent.appendChild(set(child, attributes));
}

function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

// Without autocomplete="off", Back would restore a control and not its picture.
function slider(panel, name, attributes) {
  const label = add(panel, "label", {}, `${name} `);
  const shown = add(label, "b");
  const input = add(label, "input", { type: "range", autocomplete: "off", ...attributes });
  const show = (text) => (set(input, { "aria-valuetext": text }), (shown.textContent = text));
  return { input, show };
}

function legend(panel) {
  const list = add(panel, "p", { class: "key" });
  CLASS_NAMES.forEach((name, label) => add(list, "span", { class: `class-${label}` }, name));
}

const sum = (values) => values.reduce((a, b) => a + b, 0);
const clamp = (value, limit) => Math.max(-limit, Math.min(limit, value));

// The kernel's weights, which sum to 1. The nearest point is taken out first, or all could be 0.
function kernelWeights(points, x1, x2, gamma) {
  const distances = points.map((point) => (point.x1 - x1) ** 2 + (point.x2 - x2) ** 2);
  const nearest = Math.min(...distances);
  const weights = distances.map((distance) => Math.exp(-gamma * (distance - nearest)));
  const total = sum(weights);
  return weights.map((weight) => weight / total);
}

function queryFigure(stage, panel, [[query, ...points]]) {
  const REACH = 2.25;
  const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
  const plane = add(stage, "svg", {
    viewBox: `${-REACH} ${-REACH} ${2 * REACH} ${2 * REACH}`,
    class: "plane",
    tabindex: 0,
    role: "application",
    "aria-label": "The training points and the query. The arrow keys move the query.",
  });
  add(plane, "path", { class: "axis", d: `M${-REACH} 0H${REACH}M0 ${-REACH}V${REACH}` });
  for (const tick of [-2, -1, 1, 2]) {
    const text = String(tick).replace("-", "−");
    add(plane, "text", { transform: `translate(${tick} 0.2) scale(0.011)` }, text);
    add(plane, "text", { transform: `translate(-0.14 ${0.05 - tick}) scale(0.011)` }, text);
  }
  add(plane, "text", { transform: "translate(2.1 -0.08) scale(0.011)" }, "x₁");
  add(plane, "text", { transform: "translate(0.16 -2.08) scale(0.011)" }, "x₂");
  const place = (point) => ({ cx: point.x1, cy: -point.x2, class: `class-${point.label}` });
  points.forEach((point) => add(plane, "circle", { ...place(point), r: 0.026, opacity: 0.55 }));
  const discs = points.map((point) => add(plane, "circle", { ...place(point), opacity: 0.75 }));
  const reach = add(plane, "circle", { class: "reach" });
  const marker = add(plane, "circle", { class: "query", r: 0.06 });

  add(panel, "p", { class: "hint" }, "Click or tap the plane to move the query, or use the arrow keys.");
  const range = { min: -2, max: 1.5, step: 0.05, value: 0 };
  const gamma = slider(panel, "The kernel’s γ:", range);
  const result = add(panel, "output");
  const bar = add(add(panel, "div", { class: "vote" }), "div");
  legend(panel);

  function draw() {
    const value = Number((query.gamma * 10 ** gamma.input.valueAsNumber).toPrecision(2));
    const weights = kernelWeights(points, query.x1, query.x2, value);
    const prediction = sum(weights.map((weight, i) => weight * points[i].label));
    const nVoters = Math.round(1 / sum(weights.map((weight) => weight ** 2)));
    discs.forEach((disc, i) => set(disc, { r: 0.3 * Math.sqrt(weights[i]) }));
    set(marker, { cx: query.x1, cy: -query.x2 });
    set(reach, { cx: query.x1, cy: -query.x2, r: value ** -0.5 });
    gamma.show(String(value));
    bar.style.width = `${100 * prediction}%`;
    const voters = nVoters === 1 ? "one point" : `about ${nVoters} points`;
    result.textContent = `The prediction is ${prediction.toFixed(2)}, and rests on ${voters}.`;
  }

  function moveTo(x1, x2) {
    Object.assign(query, { x1: clamp(x1, REACH), x2: clamp(x2, REACH) });
    draw();
  }

  function follow(event) {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(plane.getScreenCTM().inverse());
    moveTo(at.x, -at.y);
  }

  // A finger places the query by a tap, so that a swipe scrolls the page.
  plane.onclick = follow;
  plane.onpointermove = (event) => event.pointerType !== "touch" && event.buttons && follow(event);
  plane.onkeydown = (event) => {
    const step = STEPS[event.key];
    if (!step || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    moveTo(query.x1 + 0.1 * step[0], query.x2 + 0.1 * step[1]);
  };
  gamma.input.oninput = draw;
  draw();
}

function trainingFigure(stage, panel, [points, stages]) {
  const [LEFT, RIGHT, TOP, BOTTOM] = [62, 392, 12, 312];
  const farthest = Math.ceil(Math.max(...points.map((point) => point.radius)));
  const across = (radius) => LEFT + ((RIGHT - LEFT) * radius) / farthest;
  const chart = add(stage, "svg", {
    viewBox: "0 0 400 360",
    role: "img",
    "aria-label": "The embedding of each test point, against its distance from the ring’s centre.",
  });
  add(chart, "path", { class: "axis", d: `M${LEFT} ${TOP}V${BOTTOM}H${RIGHT}` });
  for (let tick = 0; tick <= farthest; tick++) add(chart, "text", { x: across(tick), y: BOTTOM + 18 }, tick);
  add(chart, "text", { x: (LEFT + RIGHT) / 2, y: BOTTOM + 40 }, "Distance from the ring’s centre");
  add(chart, "text", { transform: `translate(14 ${(TOP + BOTTOM) / 2}) rotate(-90)` }, "The embedding");
  const ends = [BOTTOM, TOP + 10].map((y) => add(chart, "text", { x: LEFT - 6, y, class: "end" }));
  const dots = points.map((point) =>
    add(chart, "circle", { cx: across(point.radius), r: 2.6, class: `moving class-${point.label}` }),
  );

  const epochs = [...new Set(stages.map((each) => each.epoch))];
  add(panel, "p", { class: "hint" }, "Drag through training, then switch leave-one-out off.");
  const epoch = slider(panel, "Epoch", { min: 0, max: epochs.length - 1, value: epochs.length - 1 });
  const label = add(panel, "label", { class: "switch" });
  const leaveOneOut = add(label, "input", { type: "checkbox", role: "switch", checked: "", autocomplete: "off" });
  label.append(" Leave each point out");
  const result = add(panel, "output");
  legend(panel);

  function draw() {
    const now = stages.find(
      (each) => each.epoch === epochs[epoch.input.value] && each.leave_one_out === leaveOneOut.checked,
    );
    const values = points.map((_, i) => now[`point_${i}`]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const up = (value) => BOTTOM - 5 - ((BOTTOM - TOP - 10) * (value - low)) / (high - low || 1);
    dots.forEach((dot, i) => (dot.style.transform = `translateY(${up(values[i])}px)`));
    [low, high].forEach((value, i) => (ends[i].textContent = String(Number(value.toPrecision(2))).replace("-", "−")));
    epoch.show(String(now.epoch));
    result.textContent =
      `The accuracy on new points is ${now.accuracy.toFixed(2)}. ` +
      `The embedding’s correlation with the radius is ${now.correlation.toFixed(2)}.`;
  }

  epoch.input.oninput = leaveOneOut.onchange = draw;
  draw();
}

for (const figure of document.querySelectorAll("figure[data-kind]")) {
  const tables = JSON.parse(figure.querySelector("script").textContent).map(({ columns, data }) =>
    data.map((row) => Object.fromEntries(columns.map((name, i) => [name, row[i]]))),
  );
  const caption = figure.querySelector("figcaption");
  figure.replaceChildren();
  figure.classList.add("responds");
  const drawing = { query: queryFigure, training: trainingFigure }[figure.dataset.kind];
  drawing(add(figure, "div"), add(figure, "div"), tables);
  figure.append(caption);
}

// The sidebar is long, so it opens at the current page.
const current = document.querySelector(".sidebar-tree .current-page");
document.querySelector(".sidebar-scroll").scrollTo({ top: (current?.offsetTop ?? 0) - 300, behavior: "instant" });
