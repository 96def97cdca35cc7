// The top of the page: the first sentence, where the time went, and what to do.
/* global byId, element, fill, code, aside, longList, shareColumn, nextStep, percent, imageLink,
   explain */
/* exported showBriefing, describeMention */
"use strict";

// As many as the terminal shows.
const FIRST_FILES = 3;
const FIRST_RUN_WARNINGS = 10;

function timeBar({whole: basis, uses}) {
  const shown = uses.map((use, index) => ({...use, index})).filter(({share}) => share > 0);
  const bar = element("div.time-bar", shown.map(({share, index}) => {
    const part = element(`div.use-${index}`);
    part.style.flexGrow = share;
    return part;
  }));
  bar.setAttribute("aria-hidden", true);
  return [element("p.aside", `Of ${basis}:`), bar,
    element("ul.time-legend", shown.map(({name, share, index}) =>
      element(`li.use-${index}`, element("b", percent(share)), ` ${name}`)))];
}

function describeMention(rows, {row: index, path, note, share}, withShare) {
  const row = rows[index];
  if (!row && !path) {
    return note;
  }
  const text = note || (row && row.image.reason);
  return [row ? imageLink(row) : code(path),
    withShare && share > 0 && [" ", element("b", percent(share))],
    Boolean(text) && [" ", element("span.aside.note", text)]];
}

function actionItem(rows, {code: name, share, mentions}, hasShares) {
  const {title, step} = explain.reasons.get(name);
  const isFailure = mentions.some(({row}) => rows[row] && rows[row].tone === "bad");
  return element(`li.item${hasShares ? "" : ".unweighed"}`,
    hasShares && shareColumn(share),
    element("div",
      element(isFailure ? "h3.bad" : "h3", title),
      longList(`to-do-${name}`, mentions,
        (mention) => describeMention(rows, mention, mentions.length > 1),
        name === "run-warning" ? FIRST_RUN_WARNINGS : FIRST_FILES),
      nextStep(step)));
}

function showBriefing({name, briefing, rows}) {
  const {sentence, tone, actions, whole: basis} = briefing;
  document.title = `bfarm: ${sentence}`;
  fill(byId("name"), name);
  fill(byId("headline"), sentence);
  byId("verdict").className = `card tone-${tone}`;
  fill(byId("time"), Boolean(basis) && timeBar(briefing));
  fill(byId("actions-note"), `By what is at stake, as a share of ${basis}.`,
    actions.some(({share}) => !share) && " A dash means that no such time is known.");
  byId("actions-note").hidden = !basis || !actions.length;
  fill(byId("action-list"), actions.length
    ? element("ol.items", actions.map((action) => actionItem(rows, action, Boolean(basis))))
    : element("p", aside("Nothing.")));
}
