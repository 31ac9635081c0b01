"use strict";
const report = JSON.parse(document.getElementById("data").textContent);
const MEASURES = { flops: "FLOPs", transcendentals: "Transcendentals", bytes: "Bytes" };
const SOURCE_CONTEXT = 6;

// Strings among `children` become text, never markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) made.append(child);
  return made;
}

function short(value, unit = "") {
  const power = Math.min(Math.floor(Math.log10(Math.max(value, 1)) / 3), 5);
  return `${+(value / 1000 ** power).toPrecision(3)} ${" kMGTP"[power].trim()}${unit}`.trim();
}

const range = (least, most, show) =>
  most === null ? `${show(least)} or more` : least === most ? show(most) : `${show(least)} to ${show(most)}`;
const exact = (value) => value.toLocaleString("en-US");
const link = (kind, key, text) => element("a", { href: `#${kind}=${encodeURIComponent(key)}` }, text);
const sourceLink = (source) => (source ? link("source", source, source) : "no line");
const kernelLink = (kernel) => link("kernel", kernel.index, kernel.name);
const linesOf = (kernel) => [...new Set([...kernel.sources, ...(kernel.library_sources ?? [])])];
const shapeOf = (port) => `${port.dtype}[${port.shape}]`;

function counted(names) {
  const counts = new Map();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  return [...counts].map(([name, count]) => (count > 1 ? `${name} ×${count}` : name)).join(", ");
}

function sourceLine(source) {
  const colon = source.lastIndexOf(":");
  const file = source.slice(0, colon);
  const lines = Object.hasOwn(report.sources ?? {}, file) ? report.sources[file].split("\n") : [];
  return { lines, index: source.slice(colon + 1) - 1 };
}

// A column is [title, row => what it sorts by, row => what it shows (optional)].
function table(columns, rows) {
  if (!rows.length) return element("p", { className: "note" }, "None.");
  const lines = rows.map((row) => {
    const values = columns.map(([, valueOf]) => valueOf(row));
    const cells = columns.map(([title, , show], i) => {
      const value = values[i];
      if (title === "Share") {
        const percent = `${(100 * value).toFixed(1)}%`;
        return element("td", { className: "number share", style: `--share: ${percent}` }, percent);
      }
      const isNumber = typeof value === "number";
      return element("td", { className: isNumber ? "number" : "" }, show ? show(row) : isNumber ? exact(value) : value);
    });
    const text = [...values, ...cells.map((cell) => cell.textContent)].join(" ").toLowerCase();
    return { values, text, node: element("tr", {}, cells) };
  });
  const body = element("tbody", {}, lines.map((line) => line.node));
  const headers = columns.map(([title], i) => {
    const isNumber = typeof lines[0].values[i] === "number";
    const header = element("th", { className: isNumber ? "number" : "", tabIndex: 0 }, title);
    header.onclick = () => {
      const descends = header.ariaSort ? header.ariaSort === "ascending" : isNumber;
      for (const other of headers) other.ariaSort = null;
      header.ariaSort = descends ? "descending" : "ascending";
      const order = (a, b) => (isNumber ? a - b : a.localeCompare(b, "en", { numeric: true }));
      lines.sort((a, b) => (descends ? -1 : 1) * order(a.values[i], b.values[i]));
      for (const line of lines) body.append(line.node);
    };
    header.onkeydown = (event) => event.key === "Enter" && header.click();
    return header;
  });
  const search = element("input", { type: "search", placeholder: "Search", hidden: rows.length < 2 });
  search.oninput = () => {
    for (const line of lines) line.node.hidden = !line.text.includes(search.value.toLowerCase());
  };
  const whole = element("table", {}, element("thead", {}, element("tr", {}, headers)), body);
  return element("div", {}, search, element("div", { className: "scroll" }, whole));
}

function section(id, title, ...children) {
  document.querySelector("nav").append(element("a", { href: `#${id}` }, title));
  document.querySelector("main").append(element("section", { id }, element("h2", {}, title), ...children));
}

// Each scope is as wide as its cost. A click makes one the whole width.
function flame(measure) {
  const root = { name: "all", value: report[measure].total, children: [] };
  const nodes = new Map([["", root]]);
  const scopes = Object.entries(report[measure].by_scope);
  scopes.sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
  for (const [path, value] of scopes) nodes.set(path, { name: path.split("/").pop(), value, children: [] });
  for (const [path] of scopes) {
    nodes.get(path).parent = nodes.get(path.slice(0, Math.max(path.lastIndexOf("/"), 0)));
    nodes.get(path).parent.children.push(nodes.get(path));
  }
  if (!scopes.length) {
    const kinds = Object.entries(report[measure].by_kind);
    root.children = kinds.map(([name, value]) => ({ name, value, children: [], parent: root }));
  }
  const chart = element("div", { className: "flame" });
  function show(top) {
    let rows = 0;
    function draw(node, left, depth) {
      const width = (100 * node.value) / top.value;
      if (!(width > 0.3)) return;
      rows = Math.max(rows, depth + 1);
      const label = `${node.name} · ${short(node.value)} · ${((100 * node.value) / root.value).toFixed(1)}%`;
      const hue = [...node.name].reduce((sum, c) => (sum * 7 + c.codePointAt(0)) % 50, 0);
      const style = `left: ${left}%; width: ${width}%; top: ${24 * depth}px; background: hsl(${hue + 10} 85% 72%)`;
      const onclick = () => show(node === top ? (node.parent ?? root) : node);
      chart.append(element("div", { title: label, style, onclick }, label));
      for (const child of node.children) {
        draw(child, left, depth + 1);
        left += (100 * child.value) / top.value;
      }
    }
    chart.replaceChildren();
    draw(top, 0, 0);
    chart.style.height = `${24 * rows}px`;
  }
  show(root);
  return chart;
}

const codeOf = (source) => (({ lines, index }) => lines[index]?.trim() ?? "")(sourceLine(source));

// The lines that each entry of `report.calls` calls, by its index. The outermost are under null.
const callees = new Map();
(report.calls ?? []).forEach((call, index) => {
  if (!callees.has(call.caller)) callees.set(call.caller, []);
  callees.get(call.caller).push({ ...call, index });
});

// A line opens into those that it calls, which are made only then.
function callTree(measure, caller = null) {
  const calls = (callees.get(caller) ?? []).filter((call) => call[measure]).sort((a, b) => b[measure] - a[measure]);
  return calls.map((call) => {
    const percent = `${((100 * call[measure]) / report[measure].total).toFixed(1)}%`;
    const share = element("span", { className: "number share", style: `--share: ${percent}` }, percent);
    const label = [share, " ", sourceLink(call.source), " ", element("code", {}, codeOf(call.source))];
    if (!callees.get(call.index)?.some((each) => each[measure])) return element("div", { className: "call" }, label);
    const node = element("details", { className: "call" }, element("summary", {}, label));
    node.addEventListener("toggle", () => node.append(...callTree(measure, call.index)), { once: true });
    node.open = calls.length === 1;
    return node;
  });
}

// Whether some of the FLOPs only multiply zeros that a lowering inserted.
const hasWaste = (report.useful_flops ?? report.flops).total !== report.flops.total;

function costs() {
  const view = element("div", {});
  const buttons = Object.entries(MEASURES).map(([measure, title]) => {
    const by = (grouping, ...columns) =>
      table(
        [
          ...columns,
          [title, ([, value]) => value],
          ...(hasWaste && measure === "flops" ? [["Useful", ([key]) => report.useful_flops[grouping][key] ?? 0]] : []),
          ["Share", ([, value]) => value / report[measure].total],
        ],
        Object.entries(report[measure][grouping]),
      );
    const lineColumns = [["Line", ([s]) => s, ([s]) => sourceLink(s)], ["Code", ([s]) => codeOf(s), ([s]) => element("code", {}, codeOf(s))]];
    const innermost = Object.keys(report[measure].by_innermost_source ?? {});
    const hasLibraryLines = innermost.some((source) => !Object.hasOwn(report[measure].by_source, source));
    const button = element("button", {}, title);
    button.onclick = () => {
      for (const other of buttons) other.ariaPressed = other === button;
      view.replaceChildren(
        flame(measure),
        element("h3", {}, "By kind"),
        by("by_kind", ["Kind", ([kind]) => kind]),
        element("h3", {}, "By source line"),
        by("by_source", ...lineColumns),
        ...(hasLibraryLines ? [element("h3", {}, "By innermost line"), by("by_innermost_source", ...lineColumns)] : []),
        element("h3", {}, "By call stack"),
        element("div", { className: "scroll calls" }, callTree(measure)),
        element("h3", {}, "By scope"),
        by("by_scope", ["Scope", ([scope]) => scope]),
      );
    };
    return button;
  });
  section("costs", "Costs", buttons, view);
  buttons[0].click();
}

function unknowns() {
  const cost = (u) =>
    u.what === "open_loop" ? `${exact(u.flops_per_iteration)} per iteration` : range(u.min, u.max, exact);
  const note = "The totals count one iteration of an open loop, the costliest branch, and one FLOP for each result element of a custom call or an unknown operation.";
  section("unknowns", "Not known at build time", element("p", { className: "note" }, note), table([
    ["What", (u) => `${u.what.replace("_", " ")} ${u.target ?? ""}`],
    ["Line", (u) => u.source, (u) => sourceLink(u.source)],
    ["Reached", (u) => u.times],
    ["FLOPs", cost],
  ], report.unknowns));
}

function kernelTable(kernels, nameOf) {
  return table([
    ["#", (k) => k.index],
    ["Kernel", (k) => k.name, nameOf],
    ["Runs", (k) => k.invocations ?? Infinity, (k) => (k.invocations === null ? "varies" : exact(k.invocations))],
    ["Routine", (k) => k.routine ?? (k.symbol ? "generated" : "")],
    ["Operations", (k) => counted(k.operations)],
    ["Result", (k) => k.result],
    ["FLOPs", (k) => k.flops],
    ["Bytes", (k) => k.bytes],
    ["Lines", (k) => k.sources.join(" "), (k) => k.sources.slice(0, 2).flatMap((s) => [sourceLink(s), " "])],
  ], kernels);
}

function comparison({ baseline, figures, kernels_added, kernels_removed, kernels_unchanged }) {
  const change = (f) => (f.baseline ? (f.current - f.baseline) / f.baseline : Infinity);
  const percent = (f) => (f.baseline ? `${change(f) > 0 ? "+" : ""}${(100 * change(f)).toFixed(1)}%` : "new");
  section("comparison", "Against the baseline",
    element("p", {}, `The baseline is ${baseline.name}${baseline.cpu ? ` for ${baseline.cpu}` : ""}. ${kernels_unchanged} kernels are the same in both.`),
    element("h3", {}, "Figures that differ"),
    table([["Figure", (f) => f.name], ["Baseline", (f) => f.baseline], ["Here", (f) => f.current], ["Change", change, percent]], figures),
    element("h3", {}, "Kernels only here"), kernelTable(kernels_added, kernelLink),
    element("h3", {}, "Kernels only in the baseline"), kernelTable(kernels_removed, (k) => k.name));
}

function signature() {
  const columns = [["#", (p) => p.index], ["Name", (p) => p.name], ["Type", shapeOf], ["Bytes", (p) => p.bytes]];
  const use = (p) => (p.used ? "used" : "unused") + (p.donated ? ", donated" : "");
  section("parameters", "Parameters", table([...columns, ["Use", use]], report.parameters));
  section("results", "Results", table(columns, report.results));
}

function memory() {
  const sizes = Object.entries(report.memory).filter(([key]) => key.endsWith("_bytes"));
  const peak = report.memory.largest_at_peak;
  section("memory", "Memory",
    table([["What", ([key]) => key.replace("_bytes", "")], ["Bytes", ([, size]) => size]], sizes),
    peak ? [element("h3", {}, "The largest buffers at the peak"), table([
      ["Buffer", (b) => b.name], ["Type", (b) => b.shape], ["Bytes", (b) => b.bytes],
      ["Line", (b) => b.source, (b) => sourceLink(b.source)],
    ], peak)] : []);
}

function listing(source) {
  const { lines, index } = sourceLine(source);
  const first = Math.max(index - SOURCE_CONTEXT, 0);
  const shown = lines.slice(first, index + SOURCE_CONTEXT + 1).flatMap((line, i) => {
    const text = `${String(first + i + 1).padStart(4)}  ${line}`;
    return [first + i === index ? element("mark", {}, text) : text, "\n"];
  });
  return element("pre", {}, shown.length ? shown : "This file is not among the target's sources.");
}

// The address says what the side panel shows, so links and the back button work.
function showDetails() {
  const [, kind, key] = location.hash.match(/^#(kernel|source)=(.*)/s) ?? [];
  const panel = document.getElementById("details");
  const kernel = kind === "kernel" && report.kernels[key];
  panel.hidden = !kernel && kind !== "source";
  if (panel.hidden) return;
  const close = element("button", { onclick: () => (location.hash = "#closed") }, "Close");
  const source = decodeURIComponent(key);
  const content = kernel
    ? [
        element("h2", {}, kernel.name),
        element("p", {}, kernel.routine ? `Library routine ${kernel.routine}` : `Generated symbol ${kernel.symbol ?? "unknown"}`),
        element("p", { className: "note" }, kernel.scope),
        element("h3", {}, "HLO"),
        element("pre", {}, kernel.hlo),
        ...linesOf(kernel).flatMap((line) => [element("h3", {}, sourceLink(line)), listing(line)]),
      ]
    : [
        element("h2", {}, source),
        listing(source),
        element("h3", {}, "Its kernels"),
        ...report.kernels.filter((k) => linesOf(k).includes(source)).map((k) => element("p", {}, kernelLink(k))),
      ];
  panel.replaceChildren(element("div", {}, close, content));
}

function missed() {
  const columns = [
    ["Source", (miss) => miss.source, (miss) => sourceLink(miss.source)],
    ["Why it is slow", (miss) => miss.reason],
  ];
  section("missed", "Missed fast paths", table(columns, report.missed));
}

function summary() {
  document.title = document.querySelector("h1").textContent = report.name;
  if (report.cpu) {
    document.getElementById("about").textContent = `jax ${report.jax}, compiled for ${report.cpu} by the XLA of ${report.xla}`;
  }
  const { min, max, total } = report.flops;
  const cards = [
    ["FLOPs", max === null ? `${short(total)}, open-ended` : range(min, max, short)],
    ...(hasWaste ? [["useful FLOPs", short(report.useful_flops.total)]] : []),
    ["transcendentals", short(report.transcendentals.total)],
    ["kernels", exact(report.kernels.length)],
    ["constants", short(report.memory.constant_bytes, "B")],
    ["scratch", "scratch_bytes" in report.memory ? short(report.memory.scratch_bytes, "B") : "unknown"],
  ];
  const nodes = cards.map(([title, value]) => element("div", {}, element("b", {}, value), title));
  document.querySelector("main").append(element("div", { className: "cards" }, nodes));
}

summary();
if (report.comparison) comparison(report.comparison);
if (report.unknowns.length) unknowns();
if (report.missed?.length) missed();
costs();
section("kernels", "Kernels", kernelTable(report.kernels, kernelLink));
if (report.parameters) signature();
memory();
addEventListener("hashchange", showDetails);
showDetails();
