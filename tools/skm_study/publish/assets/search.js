// Sphinx finds the pages. This leads each hit to its best passage, quotes that, and ranks by it.
"use strict";

const EXCERPT = 70; // characters on either side
const query = new URLSearchParams(location.search).get("q") ?? "";
// The stem of "saving" is "save", so its last letter goes too.
const stems = splitQuery(query.toLowerCase())
  .map((word) => new Stemmer().stemWord(word).replace(/(?<=...)[ei]$/, ""));
const phrase = new RegExp(`\\b${stems.join("\\w*\\W+")}`, "gi");
const anyWord = new RegExp(`\\b(?:${stems.join("|")})`, "gi");

const count = (pattern, text) => text.match(pattern)?.length ?? 0;

// Below 11, which is the least that Sphinx gives to a name in the reference.
function merit({ heading, text }) {
  const mentions = count(phrase, text) + count(anyWord, text) / 100;
  return (count(phrase, heading) ? 4 : 0) + (4 * mentions) / (mentions + 1);
}

function excerpt(text) {
  const at = text.search(count(phrase, text) ? phrase : anyWord);
  const start = at > EXCERPT ? text.indexOf(" ", at - EXCERPT) + 1 : 0;
  const end = text.indexOf(" ", start + 2 * EXCERPT);
  return (start ? "…" : "") + (end < 0 ? text.slice(start) : `${text.slice(start, end)}…`);
}

Scorer.score = (hit) => {
  const [page, , , , score, , kind] = hit;
  if (kind === "object") return score;
  const [top] = PASSAGES[page];
  const best = PASSAGES[page].reduce((a, b) => (merit(b) > merit(a) ? b : a));
  const title = best === top ? top.heading : `${top.heading} › ${best.heading}`;
  hit.splice(1, 3, title, `#${best.anchor}`, excerpt(best.text));
  return merit(best) * (page === "index" ? 1.35 : 1); // the article holds the advice
};
