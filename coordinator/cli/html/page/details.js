// Everything about one file, shown under its row.
/* global element, code, aside, estimateMark, changeText, facts, panel, longList, fromTo, whole,
   brief, bytes, percent, signedPercent, ratio, nextStep, explain */
/* exported detailsOf, functionLabel */
"use strict";

// The colours span this many powers of ten below the hottest part.
const HEAT_DECADES = 4;

const PROFILE_KINDS = new Map([
  ["exact", "exact counts"], ["branches", "branch records"], ["samples", "samples"]]);

const functionLabel = ({name, address}) => code(name ? `${name} (${address})` : address);

function heatStrip(heat, hottest, total, label) {
  const start = Number(heat.start);
  const step = (Number(heat.end) - start) / heat.buckets.length;
  const strip = element("div.strip", heat.buckets.map((weight, index) => {
    const cell = element(weight > 0 ? "div.warm" : "div");
    const level = Math.max(0, 1 + Math.log10(weight / hottest) / HEAT_DECADES);
    cell.style.setProperty("--level", `${Math.round(100 * level)}%`);
    cell.title = `0x${Math.floor(start + index * step).toString(16)}: ${percent(weight / total)}`;
    return cell;
  }));
  const warm = heat.buckets.filter((weight) => weight > 0).length;
  strip.setAttribute("role", "img");
  strip.setAttribute("aria-label", `${warm} of ${heat.buckets.length} parts ran`);
  return [element("span", label), strip];
}

function heatMap({heat_before: before, heat_after: after, heat_stayed: stayed,
  profile_weight: total, rewritten_weight: moved}) {
  if (!before || !after) {
    return false;
  }
  const hottest = Math.max(...before.buckets, ...after.buckets);
  const span = Number(before.end) - Number(before.start);
  const label = (text, weight) => `${text}: ${percent(ratio(weight, total))}`;
  return element("div.wide",
    element("h3", "Where its time goes ", estimateMark()),
    element("div.heat",
      heatStrip(before, hottest, total, "Before"),
      stayed
        ? heatStrip(stayed, hottest, total, label("After, still in old code", total - moved))
        : [element("span", label("After, still in old code", total - moved)),
          element("span", "This report does not say where.")],
      heatStrip(after, hottest, total, label("After, in new code", moved)),
      element("div.legend",
        element("span", `Each strip spans ${bytes(span)} of addresses. At best, the old code is ` +
          "blank and the new is short."),
        element("span.key", "rare", element("span.ramp"), "hottest"))));
}

function beforeAndAfter(row) {
  const {figures, earlier, image: {functions}} = row;
  const changeOf = (figure) => [" (", changeText(row[figure]),
    Boolean(earlier) && earlier[figure] !== null &&
      aside(`, was ${signedPercent(earlier[figure])}`), ")"];
  return row.size !== null && panel("Before and after", facts([
    row.hasCopies && ["Functions moved",
      `${whole(functions.rewritten)} of ${whole(functions.total)}`],
    row.hasCopies && ["Code moved",
      `${bytes(figures.rewritten_bytes)} of ${bytes(figures.code_bytes)}`],
    row.hasCopies && ["New code",
      `${bytes(figures.hot_bytes)} that runs, ${bytes(figures.cold_bytes)} that seldom does`],
    row.branches !== null && ["Taken branches",
      fromTo(brief, figures, "taken_branches"), changeOf("branches"), " ", estimateMark()],
    row.pages !== null && ["Hot pages", fromTo(whole, figures, "hot_pages"), changeOf("pages"),
      figures.hot_pages_stayed > 0 && `, ${whole(figures.hot_pages_stayed)} of them old code`,
      " ", estimateMark()],
    ["File size", fromTo(bytes, figures, "size"), ` (${signedPercent(row.size)})`],
  ]));
}

function startUpPanel({image: {tables = {}, symbol_index: hasIndex}}) {
  const rows = [
    tables.packed_relocations > 0 && ["Relocations",
      `${whole(tables.packed_relocations)} packed`, aside(", which needs glibc 2.36")],
    tables.merged_lookups > 0 && ["Symbol look-ups", `${whole(tables.merged_lookups)} fewer`],
    tables.filter_bytes_after > 0 && ["Symbol filter", fromTo(bytes, tables, "filter_bytes"),
      aside(", so that fewer searches enter it")],
    hasIndex && ["Index of symbols", "added to this loader",
      aside(", for programs with many libraries")],
  ];
  return rows.some(Boolean) && panel("Start-up", facts(rows));
}

function profilePanel({image: {profile}, figures}) {
  return Boolean(profile) && panel("Profile", facts([
    ["Kind", PROFILE_KINDS.get(profile.kind) || profile.kind,
      profile.stale && ", partly from another build", profile.translated && ", from an output"],
    profile.samples > 0 && ["Samples", whole(profile.samples)],
    profile.branches > 0 && ["Branch records", whole(profile.branches)],
    ["Fits this build", percent(ratio(profile.matched, 1))],
    figures.executed_bytes > 0 && ["Moved and run", bytes(figures.executed_bytes)],
    figures.indirect_jumps > 0 && ["Indirect jumps",
      `${percent(ratio(figures.cloned_jumps, figures.indirect_jumps))} stay in new code`],
  ]));
}

function reasonPanel({image, code: name}) {
  if (!name) {
    return false;
  }
  const {title, explanation, step} = explain.reasons.get(name);
  return element("div.wide", element("h3", title),
    Boolean(image.reason) && element("p", "Its reason: ", image.reason),
    element("p.aside", explanation), nextStep(step));
}

function identityPanel({image, earlier}) {
  return panel("File", facts([
    ["Status", image.status, image.cached && ", from the cache"],
    earlier && earlier.image.status !== image.status && ["Earlier", earlier.image.status],
    "checked" in image && ["Checked", image.checked ? "yes" : "no check opened it"],
    image.build_id && ["Build-id", code(image.build_id)],
    image.output_build_id && ["New build-id", code(image.output_build_id)],
    image.debug_file && ["Debug file", code(image.debug_file)],
    image.package && ["Package", code(image.package)],
    image.output && ["New package", code(image.output)],
    image.original_files && ["Files", "the originals; only the version is new"],
    "gain" in image && [["Gain ", estimateMark()], `${whole(image.gain)} taken branches`,
      image.below_least_gain && ", below least_gain"],
    image.path_hex && ["Path in hex", code(image.path_hex)],
  ]));
}

function detailsOf(row) {
  const {image} = row;
  const listPanel = (name, title, items, describe) => Boolean(items) && items.length > 0 &&
    element("div.wide", element("h3", title), longList(`${name}-${row.key}`, items, describe));
  const describeSkip = (skip) => [functionLabel(skip), " ",
    skip.weight > 0 && `${percent(ratio(skip.weight, row.weight))} of this file's time `,
    aside((explain.skips.get(skip.reason) || {}).explanation || skip.reason)];
  return element("div.panels",
    reasonPanel(row),
    listPanel("warnings", "Warnings", image.warnings, String),
    Boolean(row.change && row.change.note) && element("div.wide",
      element("h3", "Since the earlier run"), element("p", row.change.note)),
    row.hasCopies && heatMap(row.figures),
    beforeAndAfter(row), startUpPanel(row), profilePanel(row), identityPanel(row),
    listPanel("blamed", "Left out because a command failed", image.blamed,
      (blame) => [functionLabel(blame), " ", aside(code(blame.command), "; log in ", blame.log)]),
    listPanel("skips", "Skipped functions", [...image.skips].sort((a, b) => b.weight - a.weight),
      describeSkip));
}
