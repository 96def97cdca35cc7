// What became different since the earlier report, the bad news first.
/* global byId, element, fill, code, aside, longList, foldout, countedRows, percent,
   signedPercent, imageLink */
/* exported CHANGES, showChanges */
"use strict";

function describeStatusChange({image, earlier}) {
  return `${earlier.image.status} → ${image.status}${image.reason ? `: ${image.reason}` : ""}`;
}

function describeShift(row) {
  const {earlier} = row;
  return `taken branches ${signedPercent(earlier.branches)} → ${signedPercent(row.branches)}, ` +
    `in old text ${percent(earlier.oldText)} → ${percent(row.oldText)}`;
}

const describeStatus = (row) => row.image.status;

// By the kinds that compare() gives. `tag` marks the image in the table.
const CHANGES = new Map([
  ["lost", {tone: "failed", tag: "regressed", title: "Newly failed, or no longer rewritten",
    describe: describeStatusChange}],
  ["worse", {tone: "warning", tag: "worse", title: "Estimates got worse", describe: describeShift}],
  ["gained", {tone: "rewritten", tag: "gained", title: "Newly rewritten",
    describe: describeStatusChange}],
  ["better", {tone: "rewritten", tag: "better", title: "Estimates got better",
    describe: describeShift}],
  ["status", {tone: "unchanged", tag: "changed", title: "Another status",
    describe: describeStatusChange}],
  ["new", {tone: "unchanged", tag: "new", title: "New in the batch", describe: describeStatus}],
  ["rebuilt", {tone: "unchanged", tag: "rebuilt", title: "A new build of the input",
    describe: describeStatus}],
  ["output", {tone: "unchanged", tag: "new output", title: "The same input, another output",
    describe: (row) => (row.weight ? describeShift(row) : "")}],
]);

function changeGroup(tone, title, rows, describe) {
  if (!rows.length) {
    return false;
  }
  const group = foldout(
    [element(`span.status.${tone}`, title), aside(countedRows(rows))],
    () => longList([...rows].sort((a, b) => b.weight - a.weight), describe));
  group.open = tone === "failed";
  return group;
}

function showChanges(current, earlier, gone) {
  const groups = [...CHANGES].map(([kind, {tone, title, describe}]) => changeGroup(
    tone, title, current.rows.filter((row) => row.change === kind),
    (row) => [imageLink(row), " ", aside(describe(row))]));
  groups.push(changeGroup("unchanged", "No longer in the batch", gone,
    (row) => [code(row.image.path), aside(` was ${row.image.status}`)]));
  const otherMode = earlier.report.mode !== current.report.mode &&
    element("p", `That run was in another mode: ${earlier.report.mode}.`);
  fill(byId("earlier-name"), earlier.name);
  fill(byId("change-groups"), otherMode,
    groups.some(Boolean) ? groups : element("p.aside", "No image changed."));
  byId("changes").hidden = byId("changes-link").hidden = false;
}
