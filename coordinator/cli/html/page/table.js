// The table of files. Only one page of rows exists at a time, so its length costs nothing. What it
// shows follows from the reader's place alone.
/* global place, byId, element, fill, refill, chip, code, meter, changeText, changeTag, whole,
   percent, signedPercent, wordsOf, rowMatches, matchingWarning, detailsOf, explain */
/* exported prepareTable, drawTable, imageLink */
"use strict";

const PAGE_SIZE = 25;
const TONE_ORDER = ["plain", "partial", "good", "warning", "bad"];

// `rising` columns sort that way at first. The report has the paths in order already.
const COLUMNS = [
  {name: "path", title: "File", note: "a row opens its details", rising: true,
    value: (row) => row.position},
  {name: "outcome", title: "Outcome", note: "what became of it",
    value: (row) => TONE_ORDER.indexOf(row.tone)},
  {name: "heat", title: "Heat", note: "its share of all recorded time", value: (row) => row.heat,
    format: meter},
  {name: "old", title: "In old code", note: "the part of its heat that was not moved",
    value: (row) => row.oldCode, format: percent},
  {name: "branches", title: "Taken branches", note: "jumps in moved code, estimated", rising: true,
    value: (row) => row.branches, format: changeText},
  {name: "pages", title: "Hot pages", note: "pages of code that ran, estimated", rising: true,
    value: (row) => row.pages, format: changeText},
  {name: "size", title: "Size", note: "against the original", value: (row) => row.size,
    format: signedPercent},
];
const FIGURES = COLUMNS.filter((column) => column.format);
const FIGURES_OF_ANY_ROW = 1;

const table = {rows: [], outsiders: [], chips: [], sorted: [], sortedBy: null, matching: []};

function withRole(node, role) {
  node.setAttribute("role", role);
  return node;
}

const cell = (classes, ...content) => withRole(element(`td${classes}`, content), "cell");

// What stands in the place of the figures, or false for a row that has them.
function remarkOn({image, code: name, hasCopies}) {
  if (image.output) {
    return `as ${image.output}${image.original_files ? ", with the original files" : ""}`;
  }
  const isTitleEnough =
    name && image.reason_code && ["rewritten", "unchanged"].includes(image.status);
  return !hasCopies && (isTitleEnough ? explain.reasons.get(name).title : image.reason || "");
}

// Every new profile brings another output, so that gets no tag.
function tagsOf({image: {warnings = [], warning_codes: codes = []}, change}) {
  const isOnlyThin = codes.length === 1 && codes[0] === "thin-profile";
  return [
    change && change.kind !== "output" && [" ", changeTag(change)],
    warnings.length > 0 &&
      [" ", element("span.tag.tone-plain", isOnlyThin ? "thin profile" : "warning")],
  ];
}

function cellsOf(row) {
  const warning = matchingWarning(row, wordsOf(place.get("filter")));
  const remark = remarkOn(row);
  const figures = (remark === false ? FIGURES : FIGURES.slice(0, FIGURES_OF_ANY_ROW)).map(
    (column) => {
      const value = column.value(row);
      const figure = cell(value === null ? ".figure.absent" : ".figure", column.format(value));
      figure.dataset.label = column.title;
      return figure;
    });
  const last = remark !== false && cell(".reason", remark);
  if (last) {
    last.colSpan = FIGURES.length - FIGURES_OF_ANY_ROW;
  }
  return [
    cell(".name", row.button, tagsOf(row), warning && element("p.aside", warning)),
    cell(".outcome", element(`span.status.tone-${row.tone}`, row.outcome)), figures, last];
}

function linesOf(row) {
  const isOpen = place.has("open", row.key);
  row.button = element("button.plain.opener", code(row.image.path));
  row.button.setAttribute("aria-expanded", isOpen);
  const line = withRole(element(isOpen ? "tr.image.open" : "tr.image", cellsOf(row)), "row");
  line.onclick = ({detail: clicks}) => {
    // Selecting a path to copy it is no request to open its row.
    if (clicks && !getSelection().isCollapsed && line.contains(getSelection().anchorNode)) {
      return;
    }
    place.toggle("open", row.key, !isOpen);
    drawRows();
    row.button.focus({preventScroll: true});
  };
  if (!isOpen) {
    return line;
  }
  const details = cell("", detailsOf(row));
  details.colSpan = COLUMNS.length;
  return [line, withRole(element("tr.details", details), "row")];
}

const lastPage = () => Math.max(Math.ceil(table.matching.length / PAGE_SIZE), 1);
const currentPage = () => Math.min(place.count("page") || 1, lastPage());

function describeNoMatch() {
  const words = wordsOf(place.get("filter"));
  const outsider = words.length > 0 && table.outsiders.find(
    ({path}) => words.every((word) => path.toLowerCase().includes(word)));
  return outsider
    ? `No file matches. ${outsider.path} ran, but is not in the batch.`
    : "No file matches.";
}

// A disabled button would drop the focus, so one that leads nowhere is only marked.
function drawRows() {
  const first = (currentPage() - 1) * PAGE_SIZE;
  const shown = table.matching.slice(first, first + PAGE_SIZE);
  fill(byId("rows"), shown.map(linesOf));
  for (const pager of ["", "lower-"]) {
    const range = shown.length
      ? `${whole(first + 1)}–${whole(first + shown.length)} of ${whole(table.matching.length)}`
      : describeNoMatch();
    if (byId(`${pager}range`).textContent !== range) {
      fill(byId(`${pager}range`), range);
    }
    byId(`${pager}previous`).setAttribute("aria-disabled", currentPage() === 1);
    byId(`${pager}next`).setAttribute("aria-disabled", currentPage() === lastPage());
  }
  byId("previous").hidden = byId("next").hidden = byId("lower-pager").hidden = lastPage() === 1;
}

// "-size" is the other way round than "size".
function currentSort() {
  const isReversed = place.get("sort").startsWith("-");
  const name = place.get("sort").slice(Number(isReversed));
  const column = COLUMNS.find((each) => each.name === name) || FIGURES[0];
  return {column, isReversed, rising: Boolean(column.rising) !== isReversed};
}

// Rows without the figure come last either way. Among equals, the bad news comes first.
function sortRows() {
  const {column, rising} = currentSort();
  const rank = (row) => TONE_ORDER.indexOf(row.tone);
  table.sortedBy = place.get("sort");
  table.sorted = [...table.rows].sort((a, b) => {
    const [left, right] = [column.value(a), column.value(b)];
    const order = left === null || right === null
      ? (left === null) - (right === null)
      : (left - right) * (rising ? 1 : -1);
    return order || rank(b) - rank(a) || a.position - b.position;
  });
  for (const other of COLUMNS) {
    other.heading.removeAttribute("aria-sort");
  }
  column.heading.setAttribute("aria-sort", rising ? "ascending" : "descending");
}

function goTo(changes) {
  place.go({...changes, page: changes.page > 1 && changes.page});
  drawTable();
}

function drawTable() {
  if (table.sortedBy !== place.get("sort")) {
    sortRows();
  }
  if (byId("filter").value !== place.get("filter")) {
    byId("filter").value = place.get("filter");
  }
  const words = wordsOf(place.get("filter"));
  const found = table.sorted.filter((row) => rowMatches(row, words));
  const [all] = table.chips;
  const chosen = table.chips.find(({label}) => label === place.get("show")) || all;
  refill(byId("chips"), table.chips.map((each) => chip(
    each.label, found.filter(each.accepts).length, each === chosen,
    () => goTo({show: each !== all && each.label}))));
  table.matching = found.filter(chosen.accepts);
  drawRows();
}

function headingOf(column) {
  const button = element("button.plain",
    element("span", column.title), " ", element("small", column.note));
  button.onclick = () => {
    const now = currentSort();
    goTo({sort: (now.column === column && !now.isReversed ? "-" : "") + column.name});
  };
  column.heading = withRole(element("th", button), "columnheader");
  column.heading.scope = "col";
  return column.heading;
}

function chipsFor(rows) {
  const outcomes = new Map(rows.map((row) => [row.outcome, TONE_ORDER.indexOf(row.tone)]));
  const others = [
    ...[...outcomes].sort((a, b) => b[1] - a[1]).map(
      ([outcome]) => ({label: outcome, accepts: (row) => row.outcome === outcome})),
    {label: "packages", accepts: (row) => row.isPackage},
    {label: "with warnings", accepts: (row) => Boolean(row.image.warnings)},
    {label: "with skipped functions", accepts: (row) => row.image.skips.length > 0},
    {label: "run by no check", accepts: (row) => row.image.checked === false},
    {label: "changed", accepts: (row) => Boolean(row.change)},
  ];
  return [{label: "All", accepts: () => true}, ...others.filter(({accepts}) => rows.some(accepts))];
}

// A path that leads to its opened row.
function imageLink(row) {
  const link = element("button.plain.link", code(row.image.path));
  link.onclick = () => {
    const page = Math.floor(table.sorted.indexOf(row) / PAGE_SIZE) + 1;
    goTo({filter: "", show: "", open: row.key, page});
    row.button.scrollIntoView();
    row.button.focus({preventScroll: true});
  };
  return link;
}

// The new page is read from its top, where the same button waits.
function turnPage(direction, step) {
  const page = currentPage() + step;
  if (page < 1 || page > lastPage()) {
    return;
  }
  goTo({page});
  byId("pager").scrollIntoView();
  byId(direction).focus({preventScroll: true});
}

function prepareTable({rows, briefing}) {
  const outside = briefing.actions.find((action) => action.code === "not-in-batch");
  table.rows = rows;
  table.outsiders = outside ? outside.mentions : [];
  table.chips = chipsFor(rows);
  fill(byId("columns"), COLUMNS.map(headingOf));
  // Back undoes a whole search, not each letter.
  byId("filter").oninput = () => {
    place[place.get("filter") ? "set" : "go"]({filter: byId("filter").value, page: 0});
    drawTable();
  };
  for (const [direction, step] of [["previous", -1], ["next", 1]]) {
    byId(direction).onclick = byId(`lower-${direction}`).onclick = () => turnPage(direction, step);
  }
}
