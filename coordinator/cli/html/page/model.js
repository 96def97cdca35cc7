// From a report (schemas/report.schema.json) and its briefing (../data.c) to the figures that are
// shown. No node is made here.
/* global ratio, change */
/* exported summarize, compare, groupSkips */
"use strict";

const MODE_VERBS = new Map([
  ["optimize", "optimized"], ["instrument", "instrumented"], ["shuffle", "shuffled"]]);

// With more than this in old code, hot pages that leave it out would mislead.
const LITTLE_OLD_CODE = 0.05;

const sum = (items, valueOf) => items.reduce((total, item) => total + (valueOf(item) || 0), 0);

// The same for one file as for the sums of many.
function derive(figures) {
  return {
    figures,
    branches: change(figures.taken_branches_before, figures.taken_branches_after),
    pages: change(figures.hot_pages_before, figures.hot_pages_after),
    size: change(figures.size_before, figures.size_after),
  };
}

// What became of it, in a word or two. "rewritten" alone would not tell whether any code was moved.
function outcomeOf(image, isPackage, mode) {
  if (image.status !== "rewritten") {
    const isHeldBack = Boolean(image.held_back);
    const tones = new Map([["failed", "bad"], ["refused", "warning"]]);
    return {outcome: isHeldBack ? "held back" : image.status,
      tone: isHeldBack ? "warning" : tones.get(image.status) || "plain"};
  }
  if (isPackage) {
    return image.original_files
      ? {outcome: "new version only", tone: "plain"}
      : {outcome: "repacked", tone: "good"};
  }
  return image.functions.rewritten > 0
    ? {outcome: MODE_VERBS.get(mode) || "rewritten", tone: "good"}
    : {outcome: "start-up only", tone: "partial"};
}

// Reports of 0.1.0 do not count the pages of most code that stayed.
function rowOf(image, position, {heat, moved, weight, code, is_package: isPackage}, mode) {
  const figures = {...image.figures};
  const oldCode = heat > 0 || weight > 0 ? 1 - moved : null;
  if (!("hot_pages_stayed" in figures) && oldCode > LITTLE_OLD_CODE) {
    delete figures.hot_pages_before;
    delete figures.hot_pages_after;
  }
  return {
    ...derive(figures),
    ...outcomeOf(image, isPackage, mode),
    image, position, isPackage, weight, oldCode, code,
    heat: heat > 0 ? heat : null,
    hasCopies: image.functions.rewritten > 0,
    key: image.path_hex ? `/${image.path_hex}` : image.path,
  };
}

function addUpFigures(rows) {
  const totals = Object.create(null);
  for (const row of rows) {
    for (const [name, value] of Object.entries(row.figures)) {
      if (typeof value === "number") {
        totals[name] = (totals[name] || 0) + value;
      }
    }
  }
  return derive(totals);
}

function summarize({name, report, briefing}) {
  const rows = report.images.map(
    (image, index) => rowOf(image, index, briefing.rows[index], report.mode));
  const copied = rows.filter((row) => row.hasCopies);
  return {
    name, report, briefing, rows,
    outputs: addUpFigures(rows),
    copied: addUpFigures(copied),
    functions: {
      total: sum(copied, (row) => row.image.functions.total),
      rewritten: sum(copied, (row) => row.image.functions.rewritten),
    },
  };
}

// Gives each row its `earlier` and `change`.
function compare(current, earlier, changes) {
  const byKey = new Map(earlier.rows.map((row) => [row.key, row]));
  for (const row of current.rows) {
    row.earlier = byKey.get(row.key);
  }
  for (const each of changes.filter(({row}) => row !== undefined)) {
    Object.assign(current.rows[each.row], {change: each, earlier: earlier.rows[each.earlier_row]});
  }
}

// Skipped functions by reason. Groups, and the members of each, come hottest first.
function groupSkips(rows) {
  const groups = new Map();
  for (const row of rows) {
    for (const skip of row.image.skips) {
      const share = (row.heat || 0) * (ratio(skip.weight, row.weight) || 0);
      if (!groups.has(skip.reason)) {
        groups.set(skip.reason, {reason: skip.reason, share: 0, members: []});
      }
      groups.get(skip.reason).share += share;
      groups.get(skip.reason).members.push({skip, row, share});
    }
  }
  for (const group of groups.values()) {
    group.members.sort((a, b) => b.share - a.share);
  }
  return [...groups.values()].sort(
    (a, b) => b.share - a.share || b.members.length - a.members.length);
}
