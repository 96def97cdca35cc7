// What became different since the earlier report, the hottest first.
/* global place, byId, element, fill, refill, chip, code, longList, shareColumn, imageLink,
   explain */
/* exported changeTag, showChanges */
"use strict";

function changeTag({kind}) {
  const {title, tone} = explain.changes.get(kind);
  return element(`span.tag.tone-${tone}`, title);
}

function showChanges(current, earlier, changes) {
  const ofKind = (kind) => changes.filter((each) => !kind || each.kind === kind);
  const kinds = [...explain.changes.keys()].filter((kind) => ofKind(kind).length);
  const chosen = kinds.includes(place.get("change")) ? place.get("change") : "";
  const chipFor = (kind) => {
    const {title, tone} = explain.changes.get(kind) || {title: "All", tone: "plain"};
    const button = chip(title, ofKind(kind).length, kind === chosen, () => {
      place.go({"change": kind, "more-changes": 0});
      showChanges(current, earlier, changes);
    });
    button.classList.add(`tone-${tone}`);
    return button;
  };
  const describe = (each) => element("div.item", shareColumn(each.heat), element("div",
    "row" in each
      ? imageLink(current.rows[each.row])
      : code(earlier.rows[each.earlier_row].image.path),
    " ", changeTag(each), Boolean(each.note) && element("p.aside", each.note)));
  fill(byId("earlier-name"), earlier.name);
  fill(byId("changes-note"), "Then: ", earlier.briefing.sentence,
    earlier.report.mode !== current.report.mode && ` Its mode was ${earlier.report.mode}.`,
    changes.length > 0 && " Files are ordered by their share of the time, then or now, " +
      "whichever is greater.");
  refill(byId("change-chips"), kinds.length > 1 && ["", ...kinds].map(chipFor));
  fill(byId("change-list"), changes.length
    ? longList("changes", ofKind(chosen), describe)
    : element("p.aside", "No file has changed."));
  byId("changes").hidden = byId("changes-link").hidden = false;
}
