// Numbers and names as people read them. A figure that does not exist is null.
/* exported whole, brief, bytes, seconds, percent, signedPercent, counted, countedRows, visible,
   ratio, change */
"use strict";

const NO_FIGURE = "–";
const wholeFormat = new Intl.NumberFormat("en-US");
const briefFormat = new Intl.NumberFormat("en-US", {
  notation: "compact",
  maximumSignificantDigits: 3,
});

const whole = (number) => wholeFormat.format(number);
const brief = (number) => (number < 1e5 ? whole(number) : briefFormat.format(number));
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

// "2 packages and 5 files"
function countedRows(rows) {
  const packages = rows.filter((row) => row.isPackage).length;
  const images = rows.length - packages;
  return [packages > 0 && counted(packages, "package"),
    (images > 0 || !packages) && counted(images, "file")].filter(Boolean).join(" and ");
}

const ratio = (part, total) => (total > 0 && part >= 0 ? part / total : null);
const change = (before, after) => (before > 0 && after >= 0 ? after / before - 1 : null);

function bytes(size) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  let unit = 0;
  while (size >= 1024 ** (unit + 1) && unit < units.length - 1) {
    unit++;
  }
  return `${(size / 1024 ** unit).toFixed(unit ? 1 : 0)}\u00a0${units[unit]}`;
}

function seconds(time) {
  if (time < 1) {
    return time < 0.001 ? "<1 ms" : `${Math.round(time * 1000)} ms`;
  }
  const rounded = Math.round(time);
  return time < 120 ? `${time.toFixed(1)} s` : `${Math.floor(rounded / 60)} min ${rounded % 60} s`;
}

// Never "0%" or "100%" for what is only nearly so. It rounds as percent_text() does.
function percent(share) {
  if (share === null) {
    return NO_FIGURE;
  }
  if (share <= 0 || share >= 1) {
    return `${Math.round(100 * Math.max(share, 0))}%`;
  }
  if (share < 0.001 || share > 0.999) {
    return share < 0.001 ? "<0.1%" : ">99.9%";
  }
  return `${(Math.floor(1000 * share + 0.5) / 10).toFixed(1)}%`;
}

function signedPercent(share) {
  if (share === null) {
    return NO_FIGURE;
  }
  const digits = Math.abs(100 * share).toFixed(1);
  return Number(digits) ? `${share < 0 ? "−" : "+"}${digits}%` : "0%";
}

// Control characters, and those that turn the direction of text, would disguise a name.
function visible(text) {
  return String(text).replace(/[\p{Cc}\p{Bidi_Control}]/gu,
    (character) => `\\u{${character.codePointAt(0).toString(16)}}`);
}
