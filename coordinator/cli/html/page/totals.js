// The top of the page, with what needs attention, and its foot, with the run's settings.
/* global STATUSES, byId, element, fill, aside, estimateMark, changeText, facts, panel, longList,
   whole, brief, bytes, seconds, percent, signedPercent, counted, countedRows, imageLink,
   slowdownText */
/* exported fromTo, showTotals, showRun */
"use strict";

const MODE_VERBS = new Map([
  ["optimize", "optimized"], ["instrument", "instrumented"], ["shuffle", "shuffled"]]);

const fromTo = (format, figures, name) =>
  `${format(figures[`${name}_before`])} → ${format(figures[`${name}_after`])}`;

// `value` is null for a tile that this report has no figure for.
const TILES = [
  {
    title: "Taken branches",
    isEstimate: true,
    value: (summary) => summary.branches,
    format: signedPercent,
    decorate: changeText,
    detail: ({figures}) => fromTo(brief, figures, "taken_branches"),
  },
  {
    title: "Hot pages",
    isEstimate: true,
    value: (summary) => summary.pages,
    format: signedPercent,
    decorate: changeText,
    detail: ({figures}) => `${fromTo(brief, figures, "hot_pages")} pages`,
  },
  {
    title: "Still in old text",
    isEstimate: true,
    value: (summary) => summary.oldText,
    format: percent,
    detail: () => "of all that ran",
  },
  {
    title: "Functions moved",
    value: (summary) => summary.functions.rewritten,
    format: whole,
    detail: ({functions}) => `of ${whole(functions.total)}; ${whole(functions.skipped)} skipped`,
  },
  {
    title: "Size of outputs",
    value: (summary) => summary.size,
    format: signedPercent,
    detail: ({figures}) => fromTo(bytes, figures, "size"),
  },
];

function tileFor(tile, current, earlier) {
  const value = tile.value(current);
  return value !== null && element("div.card.tile",
    element("h3", tile.title, tile.isEstimate && estimateMark()),
    element("strong", (tile.decorate || tile.format)(value)),
    element("p", tile.detail(current)),
    earlier && element("p", `was ${tile.format(tile.value(earlier))}`));
}

function notice(tone, title, items, describe) {
  const FIRST_FEW = 3;
  return items.length > 0 &&
    element(`div.card.notice.${tone}`, element("h3", title), longList(items, describe, FIRST_FEW));
}

function noticesFor({rows, byStatus, report}) {
  const failed = byStatus.get("failed");
  const blamed = rows.filter((row) => row.image.blamed);
  const heldBack = rows.filter((row) => row.image.held_back);
  const small = rows.filter((row) => row.image.below_least_gain);
  const archives = Object.entries(report.unhandled_archives || {});
  const unchecked = rows.filter((row) => row.image.checked === false);
  const warnings = [...report.warnings, ...rows.flatMap(
    (row) => (row.image.warnings || []).map((text) => ({row, text})))];
  return [
    notice("failed", `${countedRows(failed)} failed`, failed,
      (row) => [imageLink(row), " ", aside(row.image.reason)]),
    notice("warning", `${counted(heldBack.length, "slower output")} held back`, heldBack,
      (row) => [imageLink(row), " ", aside(slowdownText(row.image.held_back))]),
    notice("warning", `A command failed with the copies in ${counted(blamed.length, "image")}`,
      blamed, (row) => [imageLink(row), " ",
        aside(counted(row.image.blamed.length, "function"), " left out")]),
    notice("warning", `No check ran ${counted(unchecked.length, "output")}`, unchecked, imageLink),
    notice("warning", `${countedRows(small)} fell below least_gain`, small,
      (row) => [imageLink(row), " ",
        aside(`would save ${whole(row.image.gain || 0)} taken branches`)]),
    notice("warning", "Archives that bfarm does not handle", archives,
      ([ending, count]) => `${count} ${ending}`),
    notice("warning", counted(warnings.length, "warning"), warnings,
      (item) => (item && item.row ? [imageLink(item.row), " ", aside(item.text)] : String(item))),
  ];
}

// A package that only got a new version has nothing rewritten in it.
function shareDone(rows, noun) {
  const done = rows.filter(({image}) => image.status === "rewritten" && !image.original_files);
  return `${whole(done.length)} of ${counted(rows.length, noun)}`;
}

function showTotals(current, earlier) {
  const {rows, report} = current;
  const packages = rows.filter((row) => row.isPackage);
  const images = rows.filter((row) => !row.isPackage);
  const verb = MODE_VERBS.get(report.mode) || "rewritten";
  const start = packages.length ? `${shareDone(packages, "package")} and ` : "";
  const headline = `${start}${shareDone(images, "image")} ${verb}`;
  document.title = `bfarm: ${headline}`;
  fill(byId("name"), current.name);
  fill(byId("headline"), headline);
  fill(byId("status-bar"), STATUSES.map((status) => {
    const count = images.filter((row) => row.image.status === status).length;
    const part = element(`div.${status}`);
    part.style.flexGrow = count;
    part.title = `${whole(count)} ${status}`;
    return count > 0 && part;
  }));
  fill(byId("tiles"), TILES.map((tile) => tileFor(tile, current, earlier)));
  byId("estimate-note").hidden = !current.weight;
  fill(byId("notices"), noticesFor(current));
}

function showRun({report, rows}, earlier, explanations) {
  const describeOption = ([name, on]) => {
    const label = element("span", name);
    label.title = explanations.get(name) || "";
    const differs = earlier && earlier.report.options[name] === !on;
    return [label, on ? "on" : aside("off"), differs && element("span.tag.warning", "changed")];
  };
  fill(byId("run-facts"),
    panel("Batch", facts([
      ["Release", `bfarm ${report.bfarm}`],
      ["Mode", report.mode],
      report.mode === "shuffle" && ["Seed", report.seed],
      report.part && ["Part", `${report.part.index} of ${report.part.count}`],
      ["From the cache", countedRows(rows.filter((row) => row.image.cached))],
      ["Shards retried", whole(report.retries || 0)],
    ])),
    panel("Time", facts(Object.entries(report.timings).map(
      ([step, time]) => [step, seconds(Number(time))]))),
    panel("Options", facts(Object.entries(report.options).map(describeOption))));
}
