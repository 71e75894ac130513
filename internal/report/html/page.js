"use strict";

const report = JSON.parse(document.getElementById("report").textContent);
const byId = (id) => document.getElementById(id);

// Worst first, each with the hop state whose colour and symbol it shares.
const VERDICTS = { Broken: "failed", Degraded: "risky", AtRisk: "risky", Unverified: "unseen", Idle: "skipped", Healthy: "passed" };
const SYMBOLS = { failed: "✗", risky: "!", unseen: "?", skipped: "–", passed: "✓" };
const SERVICE_HOPS = ["Service", "port", "endpoints"];
const REPLICA_HOPS = ["connection", "TLS", "answer"];
// Only so many cards, and so many entries in each, are made at a time.
const PAGE = 40;
const FEW = 6;

// make is the only way that the report reaches the document, and it appends strings as text.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

function button(label, onClick) {
  const element = make("button", "", label);
  element.type = "button";
  element.addEventListener("click", () => onClick(element));
  return element;
}

const distinct = (values) => [...new Set(values.filter(Boolean))];
const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const qualified = (o) => (o.namespace ? `${o.namespace}/${o.name}` : o.name);
const hopsOf = (result) => result.trace?.hops ?? [];
const replicasOf = (result) => result.trace?.replicas ?? [];
const toneOf = (hops) => Object.keys(SYMBOLS).find((state) => hops.some((hop) => hop.state === state));
const targetOf = ({ target }) => (target ? target.url ?? `${qualified(target)}:${target.port}` : "");
const standing = (result) => (result.ignored ? "Ignored" : result.verdict);

function searchText(r) {
  return [
    r.context, r.kind, qualified(r), r.subject, targetOf(r), r.verdict, r.reason, r.message, r.consequence, r.fix, r.file,
    ...replicasOf(r).flatMap((replica) => [replica.pod, replica.address, replica.node]),
  ].join(" ").toLowerCase();
}

// A way is the results that lead through one Service to the same end.
function groupWays(results) {
  const ways = new Map();
  for (const result of results) {
    const key = JSON.stringify([
      result.context, targetOf(result), standing(result), result.verdict, result.reason, result.message, result.change,
      replicasOf(result).map((replica) => [replica.state, replica.hops?.map((hop) => hop.state)]),
    ]);
    if (!ways.has(key)) ways.set(key, []);
    ways.get(key).push({ ...result, text: searchText(result) });
  }
  const order = [...Object.keys(VERDICTS), "Ignored"];
  // What the API server calls comes before what one namespace needs, and what names no backend comes last.
  const rank = ([r]) => order.indexOf(standing(r)) * 4 + (r.target ? 0 : 2) + (r.namespace ? 1 : 0);
  return [...ways.values()].sort((a, b) => rank(a) - rank(b) || b.length - a.length);
}

function node(title, caption, hops, state) {
  const chips = hops.map((hop) => {
    const chip = make("li", hop.state, `${SYMBOLS[hop.state]} ${hop.name}`);
    chip.title = hop.detail ?? "";
    chip.setAttribute("aria-label", `${hop.name}: ${hop.state}`);
    return chip;
  });
  return make("div", `node ${state ?? ""}`, make("strong", "", title), make("small", "", caption), make("ul", "hops", ...chips));
}

const alarming = (state) => (state === "failed" || state === "risky" ? state : undefined);

function referrerNode(r) {
  const hops = hopsOf(r).filter((hop) => !(r.target && SERVICE_HOPS.includes(hop.name)) && !(REPLICA_HOPS.includes(hop.name) && hop.state === "skipped"));
  const caption = [r.kind, r.subject, r.file && `${r.file}:${r.line}`].filter(Boolean).join(" · ");
  return node(qualified(r), caption, hops, alarming(toneOf(hops.filter((hop) => hop.name !== "real call"))));
}

function replicaNode(replica) {
  const address = replica.address && `${replica.address} port ${replica.port}`;
  const caption = [replica.pod && address, replica.node, replica.detail].filter(Boolean).join(" · ");
  return node(`${SYMBOLS[replica.state]} ${replica.pod ?? address}`, caption, replica.hops ?? [], replica.state);
}

// appendSome adds the first few items, and a button that adds more.
function appendSome(parent, items, render, from = 0, size = FEW) {
  const made = items.slice(from, from + size).map(render);
  parent.append(...made);
  const next = from + size;
  if (next < items.length) {
    const more = button(`and ${items.length - next} more`, () => {
      more.remove();
      focusOn(appendSome(parent, items, render, next, 10 * PAGE)[0]);
    });
    parent.append(more);
  }
  return made;
}

function focusOn(element) {
  element.tabIndex = -1;
  element.focus();
}

function column(items, render) {
  const element = make("div", items.length > 1 ? "column several" : "column");
  appendSome(element, items, render);
  return element;
}

function drawWay(results) {
  const [first] = results;
  const way = make("div", "way", column(results, referrerNode));
  if (!first.target) return way;
  const hops = hopsOf(first).filter((hop) => SERVICE_HOPS.includes(hop.name));
  const reached = hops.length > 0 && hops[0].state !== "skipped";
  const state = alarming(toneOf(hops)) ?? (reached ? undefined : "skipped");
  way.append(make("div", `link ${hops[0]?.state ?? "skipped"}`), node(targetOf(first), first.target.url ? "URL" : "Service", hops, state));

  const order = Object.keys(SYMBOLS).filter((s) => s !== "skipped").concat("skipped");
  const replicas = [...replicasOf(first)].sort((a, b) => order.indexOf(a.state) - order.indexOf(b.state));
  if (replicas.length > 0) {
    way.append(make("div", `link ${replicas[0].state}`), column(replicas, replicaNode));
  } else {
    const end = hops.find((hop) => hop.name === "endpoints")?.state === "failed" ? "no replicas" : "no replicas seen";
    way.append(make("div", "link skipped"), node(end, "", [], "skipped"));
  }
  return way;
}

async function copy(code, control) {
  try {
    await navigator.clipboard.writeText(code.textContent);
    control.textContent = "Copied";
  } catch {
    // Only a secure page has the clipboard.
    getSelection().selectAllChildren(code);
    control.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
  setTimeout(() => (control.textContent = "Copy"), 2000);
}

function commandRow(command) {
  const code = make("code", "", command);
  const control = button("Copy", (self) => copy(code, self));
  control.setAttribute("aria-live", "polite");
  return make("div", "command", code, control);
}

function facts(results) {
  const list = make("dl");
  const row = (label, entries, render = (entry) => make("div", "", entry)) => {
    if (entries.length === 0) return;
    list.append(make("dt", "", label));
    const group = make("dd", "column");
    appendSome(group, entries, render);
    list.append(group);
  };
  const traced = (field, describe) => distinct(results.flatMap((r) => r.trace?.[field] ?? []).map(describe));
  row("Breaks", distinct(results.map((r) => r.consequence)));
  row("Blocks", traced("blocked", (b) => `${b.object}${b.namespace ? ` in namespace ${b.namespace}` : ""}: ${b.message}`));
  row("Events", traced("events", (e) => `${e.object}: ${e.reason}, ${counted(e.count, "time")}, last at ${e.lastSeen}: ${e.message}`));
  row("Policy", traced("networkPolicies", (p) => `NetworkPolicy ${qualified(p)} may be the cause. ${p.message}`));
  // A fix is a line of advice and then commands. Advice that repeats is given once.
  const commands = new Map();
  for (const [advice, ...lines] of distinct(results.map((r) => r.fix)).map((fix) => fix.split("\n"))) {
    if (!commands.has(advice)) commands.set(advice, []);
    commands.get(advice).push(...lines);
  }
  const lines = [...commands].flatMap(([advice, some]) => [{ advice }, ...distinct(some).map((command) => ({ command }))]);
  row("Fix", lines, (line) => (line.command ? commandRow(line.command) : make("div", "", line.advice)));
  return list;
}

// everyHop spells out what the map only marks, once it is asked for.
function everyHop(result) {
  const details = make("details", "", make("summary", "", "Every hop"));
  const line = (hop, where = "") => make("li", hop.state, make("span", "mark", `${SYMBOLS[hop.state]} ${where}${hop.name}`), " ", hop.detail);
  details.addEventListener("toggle", () => details.append(make("ul", "",
    ...hopsOf(result).map((hop) => line(hop)),
    ...replicasOf(result).flatMap((replica) => (replica.hops ?? []).map((hop) => line(hop, `${replica.pod ?? replica.address}: `))),
  )), { once: true });
  return details;
}

function card(results) {
  const [first] = results;
  const tone = first.ignored ? "skipped" : VERDICTS[first.verdict];
  const title = `${SYMBOLS[tone]} ${first.verdict}${first.reason ? `: ${first.reason}` : ""}`;
  const remarks = [first.context && `cluster ${first.context}`, first.ignored && `ignored by ${first.ignoredBy ?? "annotation"}`, first.change, `evidence: ${distinct(results.map((r) => r.evidence)).join(", ")}`];
  return make("article", tone,
    make("h2", "", make("span", "mark", title), make("span", "faint", ` · ${remarks.filter(Boolean).join(" · ")}`)),
    first.message && make("p", "", first.message), drawWay(results), facts(results), hopsOf(first).length > 0 && everyHop(first));
}

const ways = groupWays(report.results);
const chosen = new Set();
let matching = [];

function showMore() {
  const shown = byId("map").childElementCount;
  const cards = matching.slice(shown, shown + PAGE).map(card);
  byId("map").append(...cards);
  const left = matching.length - shown - cards.length;
  byId("more").hidden = left === 0;
  byId("more").textContent = `Show more (${left.toLocaleString("en")} left)`;
  return cards;
}

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const [context, kind, namespace] = ["context", "kind", "namespace"].map((id) => byId(id).value);
  const matches = (r) => (chosen.size === 0 || chosen.has(standing(r))) && (!context || r.context === context) && (!kind || r.kind === kind) &&
    (!namespace || r.namespace === namespace || r.target?.namespace === namespace) && words.every((word) => r.text.includes(word));
  matching = ways.map((way) => way.filter(matches)).filter((way) => way.length > 0);
  const total = matching.reduce((sum, way) => sum + way.length, 0);
  byId("count").textContent = `${total.toLocaleString("en")} of ${counted(report.results.length, "reference")}, worst first`;
  byId("map").replaceChildren();
  showMore();
}

function summarize() {
  const counts = new Map([...Object.keys(VERDICTS), "Ignored"].map((name) => [name, report.results.filter((r) => standing(r) === name).length]));
  const present = [...counts].filter(([, n]) => n > 0);
  const attention = present.filter(([name]) => !["Healthy", "Idle", "Ignored"].includes(name));
  const { fromObjects, probe } = report.summary;
  const allServe = counts.get("Healthy") === report.results.length && fromObjects === 0 && probe === "call";
  let [tone, headline] = ["passed", allServe ? "All healthy" : "Nothing needs attention"];
  if (report.results.length === 0) [tone, headline] = ["skipped", "No reference to show"];
  if (attention.length > 0) [tone, headline] = [VERDICTS[attention[0][0]], attention.map(([name, n]) => `${n.toLocaleString("en")} ${name}`).join(", ")];
  byId("headline").className = tone;
  byId("headline").textContent = headline;
  document.title = `plumb: ${headline}`;

  const evidence = ["end-to-end", "probe", "objects"].map((level) => [report.results.filter((r) => r.evidence === level).length, level]).filter(([n]) => n > 0);
  if (evidence.length > 0) byId("evidence").textContent = `${counted(report.results.length, "reference")} traced; evidence: ${evidence.map((pair) => pair.join(" ")).join(", ")}`;
  if (fromObjects > 0) {
    const why = probe === "none" ? ", since nothing was probed" : "";
    byId("notes").append(make("li", "", `${fromObjects.toLocaleString("en")} of the Healthy judged from objects alone${why}.`));
  }
  for (const { context, server } of report.clusters ?? []) byId("notes").append(make("li", "", `Checked ${context ? `${context} (${server})` : server} at ${report.time}.`));
  byId("notes").append(...[...report.summary.answer ?? [], ...report.summary.notes ?? []].map((note) => make("li", "", note)));

  for (const [name, n] of present) {
    const state = VERDICTS[name] ?? "skipped";
    const toggle = button(`${SYMBOLS[state]} ${n.toLocaleString("en")} ${name}`, () => {
      if (!chosen.delete(name)) chosen.add(name);
      toggle.setAttribute("aria-pressed", chosen.has(name));
      filter();
    });
    toggle.className = state;
    toggle.setAttribute("aria-pressed", false);
    byId("verdicts").append(toggle);
  }
}

function offer(id, values) {
  const options = distinct(values).sort();
  for (const value of options) byId(id).append(new Option(value, value));
  byId(id).hidden = options.length < 2;
  byId(id).addEventListener("change", filter);
}

summarize();
offer("context", report.results.map((r) => r.context));
offer("kind", report.results.map((r) => r.kind));
offer("namespace", report.results.flatMap((r) => [r.namespace, r.target?.namespace]));
byId("search").addEventListener("input", filter);
byId("more").addEventListener("click", () => focusOn(showMore()[0]));
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== byId("search") && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    byId("search").focus();
  }
});
filter();
