// Everything about one image, shown under its row.
/* global element, code, aside, estimateMark, changeText, facts, panel, longList, fromTo, whole,
   brief, bytes, percent, signedPercent, ratio */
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
  strip.setAttribute("aria-label", `${label}: ${warm} of ${heat.buckets.length} parts ran`);
  return [element("span", label), strip];
}

function heatMap({heat_before: before, heat_after: after, profile_weight: total}) {
  if (!before || !after) {
    return false;
  }
  const hottest = Math.max(...before.buckets, ...after.buckets);
  const span = Number(before.end) - Number(before.start);
  return element("div.wide",
    element("h3", "Where the code runs ", estimateMark()),
    element("div.heat",
      heatStrip(before, hottest, total, "Before"),
      heatStrip(after, hottest, total, "After"),
      element("div.legend",
        element("span", `Old text above, new below; each strip spans ${bytes(span)}.`),
        "rare", element("span.ramp"), "hottest")));
}

function beforeAndAfter(row) {
  const {figures, earlier} = row;
  const changeOf = (figure) => [" (", changeText(row[figure]),
    Boolean(earlier) && aside(`, was ${signedPercent(earlier[figure])}`), ")"];
  return row.size !== null && panel("Before and after", facts([
    row.branches !== null && [["Taken branches ", estimateMark()],
      fromTo(brief, figures, "taken_branches"), changeOf("branches")],
    row.pages !== null && [["Hot pages ", estimateMark()],
      fromTo(whole, figures, "hot_pages"), changeOf("pages")],
    row.oldText !== null && [["In old text ", estimateMark()], percent(row.oldText)],
    ["File size", fromTo(bytes, figures, "size")],
    ["Code moved", `${bytes(figures.rewritten_bytes)} of ${bytes(figures.code_bytes)}`],
    ["New code", `${bytes(figures.hot_bytes)} hot, ${bytes(figures.cold_bytes)} cold`],
  ]));
}

function profilePanel({image: {profile, functions}, figures, coverage}) {
  return Boolean(profile) && panel("Profile", facts([
    ["Kind", PROFILE_KINDS.get(profile.kind) || profile.kind,
      profile.stale && ", partly from another build", profile.translated && ", from an output"],
    profile.samples > 0 && ["Samples", whole(profile.samples)],
    profile.branches > 0 && ["Branch records", whole(profile.branches)],
    ["Matched", percent(ratio(profile.matched, 1))],
    figures.profiled_functions > 0 &&
      ["Functions run", `${whole(figures.profiled_functions)} of ${whole(functions.total)}`],
    coverage !== null && ["Code run", `${bytes(figures.executed_bytes)}, ${percent(coverage)}`],
    figures.indirect_jumps > 0 && ["Indirect jumps",
      `${percent(ratio(figures.cloned_jumps, figures.indirect_jumps))} stay in new code`],
  ]));
}

function identityPanel({image, earlier}) {
  return panel("File", facts([
    ["Status", image.status, image.cached && ", from the cache"],
    image.reason && ["Reason", image.reason],
    earlier && earlier.image.status !== image.status && ["Earlier", earlier.image.status],
    "checked" in image && ["Checked", image.checked ? "yes" : "no check opened it"],
    image.build_id && ["Build-id", code(image.build_id)],
    image.output_build_id && ["New id", code(image.output_build_id)],
    image.debug_file && ["Debug file", code(image.debug_file)],
    image.package && ["Package", code(image.package)],
    image.output && ["New package", code(image.output)],
    image.original_files && ["Files", "the originals; only the version is new"],
    "gain" in image && [["Gain ", estimateMark()], `${whole(image.gain)} taken branches`,
      image.below_least_gain && ", below least_gain"],
    image.path_hex && ["Path in hex", code(image.path_hex)],
  ]));
}

function listPanel(title, items, describe) {
  return Boolean(items) && items.length > 0 &&
    element("div.wide", element("h3", title), longList(items, describe));
}

function detailsOf(row) {
  const {image} = row;
  const describeSkip = (skip) => [functionLabel(skip), aside(` ${skip.reason}`,
    skip.weight > 0 && `, ${percent(ratio(skip.weight, row.weight))} of this image's heat`)];
  return element("div.panels",
    heatMap(row.figures), beforeAndAfter(row), profilePanel(row), identityPanel(row),
    listPanel("Warnings", image.warnings, String),
    listPanel("Left out because a command failed", image.blamed,
      (blame) => [functionLabel(blame), " ", aside(code(blame.command), "; log in ", blame.log)]),
    listPanel("Skipped functions", [...image.skips].sort((a, b) => b.weight - a.weight),
      describeSkip));
}
