// Ranks the passages by BM25, with Sphinx's stemmer and stop words.
"use strict";

const [TITLE_WEIGHT, SATURATION, LENGTH_WEIGHT] = [6, 1.5, 0.5];
const [MOST_HITS, EXCERPT] = [20, 70]; // the second in characters, on either side
const stemmer = new Stemmer();

function stemsOf(text) {
  const words = text.toLowerCase().match(/[\p{L}\d_]+/gu) ?? [];
  return words.filter((word) => !stopwords.has(word)).map((word) => stemmer.stemWord(word));
}

const query = new URLSearchParams(location.search).get("q") ?? "";
const wanted = [...new Set(stemsOf(query))];
const all = PASSAGES.map((each) => ({ ...each, top: stemsOf(each.title), body: stemsOf(each.text), score: 0 }));
const usualLength = all.reduce((total, each) => total + each.body.length, 0) / all.length;

for (const stem of wanted) {
  // A word that only holds it, as `read_table` holds "table", counts for less.
  const worth = (other) => (other === stem ? 1 : 0.2 * (stem.length > 2 && other.includes(stem)));
  const count = (stems) => stems.reduce((total, other) => total + worth(other), 0);
  const counts = all.map(({ top, body }) => {
    const length = 1 - LENGTH_WEIGHT + (LENGTH_WEIGHT * body.length) / usualLength;
    return TITLE_WEIGHT * count(top) + count(body) / length;
  });
  const rarity = Math.log(1 + all.length / counts.filter(Boolean).length);
  counts.forEach((n, i) => n && (all[i].score += (rarity * n) / (n + SATURATION)));
}

function excerpt(text) {
  const words = [...text.matchAll(/\S+/g)];
  const at = words.find(([word]) => stemsOf(word).some((stem) => wanted.includes(stem)))?.index ?? 0;
  const near = words.filter(({ index }) => Math.abs(index - Math.max(at, EXCERPT)) <= EXCERPT);
  return (at > EXCERPT ? "…" : "") + near.join(" ") + (near.at(-1) === words.at(-1) ? "" : "…");
}

const hits = all.filter((each) => each.score).sort((a, b) => b.score - a.score).slice(0, MOST_HITS);
for (const { link, page, title, text } of hits) {
  const [item, anchor, quote] = ["li", "a", "span"].map((tag) => document.createElement(tag));
  Object.assign(anchor, { href: link, textContent: page ? `${page} › ${title}` : title });
  quote.textContent = excerpt(text);
  document.querySelector("ul.search").appendChild(item).append(anchor, quote);
}
const found = hits.length ? "The best matches come first." : "Nothing matches.";
document.querySelector("[role=status]").textContent = `Search finished for “${query}”. ${found}`;
