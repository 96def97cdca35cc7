// From a report (schemas/report.schema.json) to the figures that are shown. No node is made here.
/* global ratio, change */
/* exported STATUSES, summarize, compare, groupByReason */
"use strict";

const STATUSES = ["rewritten", "unchanged", "refused", "failed"];

// Estimates that moved by less than this since the earlier report have not changed.
const NOTABLE_SHIFT = 0.02;

const sum = (items, valueOf) => items.reduce((total, item) => total + (valueOf(item) || 0), 0);

// The same for one image as for the sums of many.
function derive(figures, weight) {
  return {
    figures,
    weight,
    branches: change(figures.taken_branches_before, figures.taken_branches_after),
    pages: change(figures.hot_pages_before, figures.hot_pages_after),
    size: change(figures.size_before, figures.size_after),
    coverage: ratio(figures.executed_bytes, figures.code_bytes),
    oldText: ratio(Math.max(weight - (figures.rewritten_weight || 0), 0), weight),
  };
}

// Reports of 0.1.0 do not mark packages, so those are known by their members.
function rowOf(image, packagePaths) {
  const figures = image.figures || {};
  const weight = figures.profile_weight || (image.profile && image.profile.weight) ||
    sum(image.skips, (skip) => skip.weight);
  const words = [image.path, image.reason, image.build_id, image.output_build_id,
    ...new Set(image.skips.map((skip) => skip.reason))];
  return {
    ...derive(figures, weight),
    image,
    isPackage: Boolean(image.is_package) || packagePaths.has(image.path),
    key: image.path_hex ? `\0${image.path_hex}` : image.path,
    searchText: words.join("\n").toLowerCase(),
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
  return totals;
}

function summarize({name, report}) {
  const packagePaths = new Set(report.images.map((image) => image.package));
  const rows = report.images.map((image) => rowOf(image, packagePaths));
  const weight = sum(rows, (row) => row.weight);
  for (const row of rows) {
    row.heat = row.weight ? row.weight / weight : null;
  }
  const withStatus = (status) => rows.filter((row) => row.image.status === status);
  return {
    ...derive(addUpFigures(rows), weight),
    name,
    report,
    rows,
    byStatus: new Map(STATUSES.map((status) => [status, withStatus(status)])),
    functions: {
      total: sum(rows, (row) => row.image.functions.total),
      rewritten: sum(rows, (row) => row.image.functions.rewritten),
      skipped: sum(rows, (row) => row.image.functions.skipped),
    },
  };
}

const shifted = (row, earlier, figure) =>
  (row[figure] !== null && earlier[figure] !== null ? row[figure] - earlier[figure] : 0);

// The one kind of change that matters most about an image, or null.
function kindOfChange(row, earlier) {
  if (!earlier) {
    return "new";
  }
  const [now, then] = [row.image, earlier.image];
  if (now.status !== then.status) {
    if (now.status === "failed" || then.status === "rewritten") {
      return "lost";
    }
    return now.status === "rewritten" ? "gained" : "status";
  }
  const shifts = ["branches", "oldText"].map((figure) => shifted(row, earlier, figure));
  if (shifts.some((shift) => shift >= NOTABLE_SHIFT)) {
    return "worse";
  }
  if (shifts.some((shift) => shift <= -NOTABLE_SHIFT)) {
    return "better";
  }
  if (now.build_id !== then.build_id) {
    return "rebuilt";
  }
  return now.output_build_id === then.output_build_id ? null : "output";
}

// Gives each row its `earlier` and `change`, and returns the earlier rows that have no match.
function compare(current, earlier) {
  const unmatched = new Map(earlier.rows.map((row) => [row.key, row]));
  for (const row of current.rows) {
    row.earlier = unmatched.get(row.key);
    row.change = kindOfChange(row, row.earlier);
    unmatched.delete(row.key);
  }
  return [...unmatched.values()];
}

// Members have a `reason` and a `weight`. Groups, and the members of each, come heaviest first.
function groupByReason(members) {
  const groups = new Map();
  for (const member of members) {
    if (!groups.has(member.reason)) {
      groups.set(member.reason, {reason: member.reason, weight: 0, members: []});
    }
    groups.get(member.reason).weight += member.weight;
    groups.get(member.reason).members.push(member);
  }
  for (const group of groups.values()) {
    group.members.sort((a, b) => b.weight - a.weight);
  }
  return [...groups.values()].sort(
    (a, b) => b.weight - a.weight || b.members.length - a.members.length);
}
