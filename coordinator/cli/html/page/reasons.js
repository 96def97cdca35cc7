// Files without copies, and skipped functions, grouped by reason. Each reason is explained.
/* global groupSkips, byId, element, fill, code, aside, shareColumn, nextStep, longList, foldout,
   counted, countedRows, percent, imageLink, functionLabel, describeMention, explain */
/* exported showReasons */
"use strict";

const asSentence = (text) => `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;

function reasonItem({name, title, share, explanation, step, count, members, describe}, hasShares) {
  return element(`li.item${hasShares ? "" : ".unweighed"}`,
    hasShares && shareColumn(share),
    element("div",
      element("h4", title),
      Boolean(explanation) && element("p.aside", explanation),
      Boolean(step) && nextStep(step),
      foldout(name, count, () => longList(name, members, describe))));
}

// "3 files: gawk, sed, …"
function countAndName(rows) {
  const MOST_NAMES = 3;
  const names = rows.slice(0, MOST_NAMES).map(({image}) => image.path.split("/").pop());
  return `${countedRows(rows)}: ${names.join(", ")}${rows.length > MOST_NAMES ? ", …" : ""}`;
}

function fileReasons({rows, briefing}) {
  return briefing.reasons.map(({code: name, share, mentions}) => ({
    ...explain.reasons.get(name),
    name, share,
    count: countAndName(mentions.map(({row}) => rows[row])),
    members: mentions,
    describe: (mention) => describeMention(rows, mention, true),
  }));
}

// A later release may know more reasons.
function skipReasons({rows}) {
  return groupSkips(rows).map(({reason, share, members}) => {
    const {explanation, step} = explain.skips.get(reason) || {};
    return {
      share, step, members,
      name: `skip-${reason}`,
      title: [explanation && `${asSentence(explanation)} `, aside(code(reason))],
      count: counted(members.length, "function"),
      describe: (member) => [functionLabel(member.skip), aside(" in "), imageLink(member.row),
        member.share > 0 && [" ", element("b", percent(member.share))]],
    };
  });
}

function archiveNote({unhandled_archives: archives = {}}) {
  const kinds = Object.entries(archives).map(([ending, count]) => `${count} ${ending}`);
  return kinds.length > 0 && [element("h3", "Archives that bfarm does not handle"),
    element("div.card", element("p", `${kinds.join(", ")}. `,
      aside("To optimize what they hold, unpack them and name the folder in \"images\".")))];
}

function showReasons(current) {
  const {whole: basis} = current.briefing;
  const {recorded} = current.report;
  const card = (title, reasons) => reasons.length > 0 && [element("h3", title), element("div.card",
    element("ol.items", reasons.map((reason) => reasonItem(reason, Boolean(basis)))))];
  const cards = [
    card("Files with no code moved", fileReasons(current)),
    card("Functions that were skipped", skipReasons(current)),
    archiveNote(current.report),
  ];
  fill(byId("reasons-note"), "This code runs as it did before.",
    Boolean(basis) && ` Each figure is its share of ${basis}.`,
    Boolean(recorded) && !recorded.has_samples &&
      " Instrumentation cannot count what it cannot move: only a perf recording shows that time.");
  fill(byId("reason-groups"), cards.some(Boolean)
    ? cards
    : element("div.card", element("p", "No function was skipped, and no file was left out.")));
}
