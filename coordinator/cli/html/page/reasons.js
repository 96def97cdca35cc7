// Skipped functions, and images that were not rewritten, grouped by reason and weighted by heat.
/* global groupByReason, byId, element, fill, code, aside, estimateMark, meter, longList, foldout,
   counted, countedRows, percent, ratio, imageLink, functionLabel */
/* exported showReasons */
"use strict";

const MOST_GROUPS = 40;

// Reasons that differ only in a number or a path are one.
const generalize = (reason) => reason.replace(/\S*\/\S*[\w.]|\b(0x[0-9a-f]+|\d+)\b/g, "…");

function reasonCard(title, members, total, {count, heading, describe}) {
  if (!members.length) {
    return false;
  }
  const heatOf = (weight) => weight > 0 && aside(` · ${percent(ratio(weight, total))}`);
  const hasHeat = members.some((member) => member.weight > 0);
  const groups = groupByReason(members);
  const rest = groups.splice(MOST_GROUPS);
  if (rest.length) {
    groups.push({
      isRest: true,
      weight: rest.reduce((weight, group) => weight + group.weight, 0),
      members: rest.flatMap((group) => group.members),
    });
  }
  return [
    element("h3", title, hasHeat && [", by heat ", estimateMark()]),
    element("div.card", groups.map((group) => foldout([
      element("span", group.isRest ? counted(rest.length, "other reason") : heading(group)),
      aside(count(group.members)),
      hasHeat && element("span.share", meter(group.weight / total)),
    ], () => longList(group.members, (member) => [describe(member), heatOf(member.weight)])))),
  ];
}

function skipCard({rows, weight}, explanations) {
  const members = rows.flatMap((row) => row.image.skips.map((skip) => ({...skip, row})));
  return reasonCard("Skipped functions", members, weight, {
    count: (skips) => counted(skips.length, "function"),
    heading: ({reason}) => [code(reason), " ", aside(explanations.get(reason))],
    describe: (skip) => [functionLabel(skip), aside(" in "), imageLink(skip.row)],
  });
}

function imageCard({byStatus, weight}, status, title) {
  const exactReason = (row) => row.image.reason || "no reason is given";
  const members = byStatus.get(status).map(
    (row) => ({row, weight: row.weight, reason: generalize(exactReason(row))}));
  return reasonCard(title, members, weight, {
    count: (some) => countedRows(some.map(({row}) => row)),
    heading: (group) => {
      const first = exactReason(group.members[0].row);
      return group.members.every(({row}) => exactReason(row) === first) ? first : group.reason;
    },
    describe: ({row}) => imageLink(row),
  });
}

function showReasons(current, explanations) {
  const cards = [
    skipCard(current, explanations),
    imageCard(current, "refused", "Refused images"),
    imageCard(current, "failed", "Failed images"),
    imageCard(current, "unchanged", "Unchanged images"),
  ];
  fill(byId("reason-groups"), cards.some(Boolean)
    ? cards
    : element("div.card", element("p", "No function was skipped, and no image was left out.")));
}
