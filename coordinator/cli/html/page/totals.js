// The figures of the whole batch, above the table, and the run's settings, at the foot of the page.
/* global byId, element, fill, code, aside, estimateMark, changeText, facts, panel, whole, brief,
   bytes, seconds, signedPercent, countedRows, foldout, explain */
/* exported fromTo, showTotals, showRun */
"use strict";

const fromTo = (format, figures, name) =>
  `${format(figures[`${name}_before`])} → ${format(figures[`${name}_after`])}`;

// `value` is null for a tile that this report has no figure for.
const TILES = [
  {
    title: "Functions moved",
    meaning: "Copied to new code, in a better order. The old code stays in the file.",
    value: ({functions}) => functions.rewritten || null,
    format: whole,
    detail: ({functions}) => `of ${whole(functions.total)} in the files that had any moved`,
  },
  {
    title: "Taken branches",
    meaning: "Jumps that the moved functions make. Fewer is faster.",
    isEstimate: true,
    value: ({copied}) => copied.branches,
    format: signedPercent,
    decorate: changeText,
    detail: ({copied}) => fromTo(brief, copied.figures, "taken_branches"),
  },
  {
    title: "Hot pages",
    meaning: "Pages of 4 KiB with code that ran, old or new, in optimized files.",
    isEstimate: true,
    value: ({copied}) => copied.pages,
    format: signedPercent,
    decorate: changeText,
    detail: ({copied}) => fromTo(brief, copied.figures, "hot_pages"),
  },
  {
    title: "Size",
    meaning: "Of all outputs, against their originals.",
    value: ({outputs}) => outputs.size,
    format: signedPercent,
    detail: ({outputs}) => fromTo(bytes, outputs.figures, "size"),
  },
];

function tileFor(tile, current, earlier) {
  const value = tile.value(current);
  const before = earlier ? tile.value(earlier) : null;
  return value !== null && element("div.card.tile",
    element("h3", tile.title, " ", tile.isEstimate && estimateMark()),
    element("strong", (tile.decorate || tile.format)(value)),
    element("p", tile.detail(current)),
    before !== null && element("p", `was ${tile.format(before)}`),
    element("p.aside", tile.meaning));
}

// "5 files: 3 optimized, 2 unchanged. "
function countOutcomes(rows) {
  const counts = new Map();
  for (const {outcome} of [...rows].sort((a, b) => (b.tone === "good") - (a.tone === "good"))) {
    counts.set(outcome, (counts.get(outcome) || 0) + 1);
  }
  const parts = [...counts].map(([outcome, count]) => `${whole(count)} ${outcome}`);
  return rows.length > 0 && `${countedRows(rows)}: ${parts.join(", ")}. `;
}

function showTotals(current, earlier) {
  const {rows} = current;
  fill(byId("counts"),
    countOutcomes(rows.filter((row) => row.isPackage)),
    countOutcomes(rows.filter((row) => !row.isPackage)),
    rows.some((row) => row.tone === "partial") && aside("“Start-up only” means that a file loads " +
      "faster, by new dynamic tables or an index of symbols, but none of its code was moved."));
  fill(byId("tiles"), TILES.map((tile) => tileFor(tile, current, earlier)));
  byId("estimate-note").hidden = !rows.some((row) => row.hasCopies && row.weight);
}

function optionList({options}, earlier) {
  return facts(Object.entries(options).map(([name, on]) => [
    code(name), on ? "on" : "off",
    Boolean(earlier) && earlier.report.options[name] === !on &&
      element("span.tag.tone-warning", "changed"),
    explain.options.has(name) && aside(` · ${explain.options.get(name)}`)]));
}

function showRun({report, rows}, earlier) {
  const off = Object.keys(report.options).filter((name) => !report.options[name]);
  const changed = Object.keys(report.options).filter(
    (name) => earlier && earlier.report.options[name] === !report.options[name]);
  const steps = Object.entries(report.timings).filter(([step]) => step !== "started");
  fill(byId("run-facts"),
    panel("Batch", facts([
      ["Release", `bfarm ${report.bfarm}`],
      ["Mode", report.mode],
      report.mode === "shuffle" && ["Seed", report.seed],
      report.part && ["Part", `${report.part.index} of ${report.part.count}`],
      report.stopped && ["Stopped", report.stopped],
      ["From the cache", countedRows(rows.filter((row) => row.image.cached))],
      ["Tasks retried", whole(report.retries || 0)],
      ["Options off", off.join(", ") || "none"],
      changed.length > 0 && ["Options changed", changed.join(", ")],
    ])),
    panel("Time of each step", facts(steps.map(([step, time]) => [step, seconds(Number(time))]))),
    element("div.wide.options",
      foldout("options", "All options, and what they do", () => optionList(report, earlier))));
}
