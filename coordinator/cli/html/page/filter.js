// Which rows the words in the filter find.
/* global explain */
/* exported wordsOf, rowMatches, matchingWarning */
"use strict";

// A shorter run of hexadecimal digits is more likely a name, such as dd, than a build-id's start.
const SHORTEST_BUILD_ID = 6;

const wordsOf = (text) => text.toLowerCase().split(/\s+/).filter(Boolean);

// In prose, only where a word starts: "dd" is not to find "added".
function startsWord(prose, word) {
  for (let at = prose.indexOf(word); at >= 0; at = prose.indexOf(word, at + 1)) {
    if (at === 0 || !/[a-z0-9]/.test(prose[at - 1])) {
      return true;
    }
  }
  return false;
}

// Paths in reports start at "root", but the ones that people type start at the machine's.
function searchTextOf({image, outcome, code}) {
  const warnings = image.warnings || [];
  const prose = [outcome, image.status, image.reason, code, code && explain.reasons.get(code).title,
    warnings.length ? "warnings" : "", ...warnings,
    ...new Set(image.skips.map((skip) => skip.reason))];
  return {
    path: `/${image.path}`.toLowerCase(),
    installed: `/${image.path.slice(image.package ? image.package.length + 1 : 0)}`.toLowerCase(),
    prose: prose.join("\n").toLowerCase(),
    ids: [image.build_id, image.output_build_id].filter(Boolean).map(String),
  };
}

function rowMatches(row, words) {
  if (!row.searchText && words.length) {
    row.searchText = searchTextOf(row);
  }
  const text = row.searchText;
  return words.every((word) => text.path.includes(word) || word.endsWith(text.installed) ||
    startsWord(text.prose, word) ||
    (word.length >= SHORTEST_BUILD_ID && text.ids.some((id) => id.startsWith(word))));
}

// So that a row shows why it was found.
function matchingWarning({image}, words) {
  return (image.warnings || []).find(
    (warning) => words.some((word) => startsWord(`warnings ${warning}`.toLowerCase(), word)));
}
