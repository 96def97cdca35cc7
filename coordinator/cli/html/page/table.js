// The table of images. Only one page of rows exists at a time, so its length costs nothing.
/* global STATUSES, CHANGES, byId, element, fill, code, meter, changeText, whole, percent,
   signedPercent, visible, detailsOf */
/* exported showTable, imageLink */
"use strict";

const PAGE_SIZE = 25;

function nameCell(row) {
  const button = element("button.plain", code(row.image.path));
  button.setAttribute("aria-expanded", table.opened.has(row));
  const change = CHANGES.get(row.change);
  return [button, change && element(`span.tag.${change.tone}`, change.tag)];
}

function statusCell({image: {status}}) {
  return element(`span.status${STATUSES.includes(status) ? `.${status}` : ""}`, status);
}

// `rising` columns sort that way at first. The report has the paths in order already.
const COLUMNS = [
  {title: "Image", rising: true, value: (row) => row.position, cell: nameCell},
  {title: "Status", value: (row) => STATUSES.indexOf(row.image.status), cell: statusCell},
  {title: "Heat", note: "of the batch", hint: "Its share of all that the profiles saw running",
    value: (row) => row.heat, format: meter},
  {title: "Functions", note: "moved", value: (row) => row.image.functions.rewritten, format: whole},
  {title: "Taken branches", note: "estimate", rising: true, value: (row) => row.branches,
    format: changeText},
  {title: "Hot pages", note: "estimate", hint: "Pages of 4 KiB with code that ran", rising: true,
    value: (row) => row.pages, format: changeText},
  {title: "Size", note: "of the file", value: (row) => row.size, format: signedPercent},
  {title: "Coverage", note: "estimate", hint: "The share of its code that the profile saw running",
    value: (row) => row.coverage, format: percent},
  {title: "In old text", note: "estimate", hint: "The share of its heat in code that was not moved",
    value: (row) => row.oldText, format: percent},
];
const HEAT_COLUMN = 2;

const table = {
  rows: [], // In the order of the sort.
  matching: [],
  opened: new Set(),
  chips: [],
  chip: null,
  column: COLUMNS[HEAT_COLUMN],
  rising: false,
  first: 0,
};

function cellsOf(row) {
  const cells = COLUMNS.map(
    (column) => element("td", column.cell ? column.cell(row) : column.format(column.value(row))));
  const {reason, output} = row.image;
  if (!reason && !output) {
    return cells;
  }
  const text = reason ||
    `repacked as ${output}${row.image.original_files ? ", with the original files" : ""}`;
  const remark = element("td.reason", text);
  remark.title = visible(text);
  remark.colSpan = COLUMNS.length - HEAT_COLUMN - 1;
  return [...cells.slice(0, HEAT_COLUMN + 1), remark];
}

function linesOf(row) {
  const isOpen = table.opened.has(row);
  const line = element(`tr.image${isOpen ? ".open" : ""}`, cellsOf(row));
  line.onclick = () => {
    // Selecting a path to copy it is no request to open its row.
    if (!getSelection().isCollapsed && line.contains(getSelection().anchorNode)) {
      return;
    }
    table.opened[isOpen ? "delete" : "add"](row);
    drawRows();
    row.line.querySelector("button").focus({preventScroll: true});
  };
  row.line = line;
  if (!isOpen) {
    return line;
  }
  const details = element("td", detailsOf(row));
  details.colSpan = COLUMNS.length;
  return [line, element("tr.details", details)];
}

function drawRows() {
  const {matching, first} = table;
  const shown = matching.slice(first, first + PAGE_SIZE);
  fill(byId("rows"), shown.map(linesOf));
  fill(byId("range"), shown.length
    ? `${whole(first + 1)}–${whole(first + shown.length)} of ${whole(matching.length)}`
    : "No image matches.");
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE_SIZE >= matching.length;
  byId("previous").hidden = byId("next").hidden = matching.length <= PAGE_SIZE;
}

function applyFilter() {
  const words = byId("filter").value.toLowerCase().split(/\s+/);
  const found = table.rows.filter((row) => words.every((word) => row.searchText.includes(word)));
  for (const chip of table.chips) {
    fill(chip.button, `${chip.label} `, element("b", whole(found.filter(chip.accepts).length)));
    chip.button.setAttribute("aria-pressed", chip === table.chip);
  }
  table.matching = found.filter(table.chip.accepts);
  table.first = 0;
  drawRows();
}

// Rows without the figure come last either way. Among equals, rewritten images come first.
function applySort() {
  const {column, rising} = table;
  const isPlain = (row) => row.image.status !== "rewritten";
  table.rows.sort((a, b) => {
    const [left, right] = [column.value(a), column.value(b)];
    const order = left === null || right === null
      ? (left === null) - (right === null)
      : (left - right) * (rising ? 1 : -1);
    return order || isPlain(a) - isPlain(b) || a.position - b.position;
  });
  for (const other of COLUMNS) {
    other.heading.removeAttribute("aria-sort");
  }
  column.heading.setAttribute("aria-sort", rising ? "ascending" : "descending");
  applyFilter();
}

function headingOf(column) {
  const button = element("button.plain",
    element("span", column.title), element("small", column.note || "\u00a0"));
  button.title = column.hint || "";
  button.onclick = () => {
    table.rising = table.column === column ? !table.rising : Boolean(column.rising);
    table.column = column;
    applySort();
  };
  column.heading = element("th", button);
  column.heading.scope = "col";
  return column.heading;
}

function makeChips(rows) {
  const [all, ...others] = [
    {label: "All", accepts: () => true},
    ...STATUSES.map((status) => ({label: status, accepts: (row) => row.image.status === status})),
    {label: "packages", accepts: (row) => row.isPackage},
    {label: "with skips", accepts: (row) => row.image.skips.length > 0},
    {label: "changed", accepts: (row) => Boolean(row.change)},
  ];
  return [all, ...others.filter((chip) => rows.some(chip.accepts))].map((chip) => {
    chip.button = element("button");
    chip.button.onclick = () => {
      table.chip = chip;
      applyFilter();
    };
    return chip;
  });
}

// A path that leads to its opened row.
function imageLink(row) {
  const link = element("button.plain.link", code(row.image.path));
  link.onclick = () => {
    byId("filter").value = "";
    table.chip = table.chips[0];
    applyFilter();
    table.first = PAGE_SIZE * Math.floor(table.matching.indexOf(row) / PAGE_SIZE);
    table.opened.add(row);
    drawRows();
    row.line.scrollIntoView();
    row.line.querySelector("button").focus({preventScroll: true});
  };
  return link;
}

function showTable({rows}) {
  const turn = (pages) => () => {
    table.first += pages * PAGE_SIZE;
    drawRows();
  };
  rows.forEach((row, position) => Object.assign(row, {position}));
  table.rows = [...rows];
  table.chips = makeChips(rows);
  table.chip = table.chips[0];
  fill(byId("chips"), table.chips.map((chip) => chip.button));
  fill(byId("columns"), COLUMNS.map(headingOf));
  byId("filter").oninput = applyFilter;
  byId("previous").onclick = turn(-1);
  byId("next").onclick = turn(1);
  applySort();
  // The hottest image starts open, which also shows that rows can be opened.
  if (rows.length && table.rows[0].image.figures) {
    table.opened.add(table.rows[0]);
    drawRows();
  }
}
