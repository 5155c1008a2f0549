// Text reaches the page only as text nodes. Cards are made as they are scrolled to.
const CARDS_AT_ONCE = 30;
const SHOWN_REFERENCES = 3;
const SHOWN_CAPTIONS = 4;

const find = (selector) => document.querySelector(selector);
const { title, summary, measure, sides, cards } = JSON.parse(find("#data").textContent);
const lowest = (card) => Math.min(...card.captions.map((entry) => entry.score ?? 0));
const gain = (card) => (card.captions[1].score ?? 0) - (card.captions[0].score ?? 0);
const flagsOf = (card) => card.captions.flatMap((entry) => entry.flags ?? []);
const orders = {
  ...(sides.length > 1 && {
    "Where B loses most to A": (a, b) => gain(a) - gain(b),
    "Where B gains most on A": (a, b) => gain(b) - gain(a),
  }),
  "Worst first": (a, b) => lowest(a) - lowest(b),
  "Best first": (a, b) => lowest(b) - lowest(a),
  "By name": (a, b) => a.clip.localeCompare(b.clip, undefined, { numeric: true }),
};
let waiting = [];

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

function text(tag, className, content) {
  return make(tag, { className, dir: "auto" }, content);
}

function section(heading, ...children) {
  return make("div", {}, text("h2", "", heading), ...children);
}

function folded(items, shown, wrap) {
  const more = make("summary", {}, `${items.length - shown} more`);
  const rest = items.length > shown && make("details", {}, more, wrap(items.slice(shown)));
  return make("div", {}, wrap(items.slice(0, shown)), rest);
}

function list(className, lines) {
  const item = ([line, remark]) =>
    make("li", { dir: "auto" }, line, remark && make("span", { className: "quiet" }, ` ${remark}`));
  return make("ul", { className }, ...lines.map(item));
}

function frames(card) {
  if (!card.strip) return text("p", "problem quiet", card.problem);
  const [width, height] = card.size;
  const frame = (second, place) => {
    const src = `data:image/webp;base64,${card.strip}`;
    const style = `object-position: ${-place * width}px 0`;
    const picture = make("img", { src, width, height, style, alt: "A frame" });
    return make("figure", {}, picture, make("figcaption", {}, `${second} s`));
  };
  return make("div", { className: "frames" }, ...card.seconds.map(frame));
}

function entry({ caption, score, flags = [], note }, isBetter) {
  const value = score === null ? "undefined" : score.toFixed(measure === "match" ? 2 : 1);
  return make(
    "div",
    { className: "entry" },
    make("span", { className: isBetter ? "score better" : "score" }, `${measure} ${value}`),
    text("span", "caption", caption),
    ...flags.map((flag) => make("span", { className: "flag" }, flag)),
    note && text("span", "quiet", note),
  );
}

function captions(card) {
  if (!sides.length) {
    const wrap = (some) => make("div", {}, ...some.map((one) => entry(one, false)));
    return [folded(card.captions, SHOWN_CAPTIONS, wrap)];
  }
  const best = Math.max(...card.captions.map((one) => one.score ?? 0));
  const isBetter = (one) => one.score === best && best > lowest(card);
  return card.captions.map((one, side) => section(sides[side], entry(one, isBetter(one))));
}

function attention({ streams, attention: rows }) {
  const strongest = Math.max(...rows.flatMap(([, weights]) => weights));
  const head = (cells) => make("tr", {}, make("th", {}), ...cells);
  const cell = (weight) =>
    make("td", { title: weight, style: `background: rgb(31 111 178 / ${weight / strongest})` });
  const time = (second, step) => make("th", {}, second === null ? step + 1 : `${second}s`);
  return make(
    "table",
    { className: "attention" },
    head(streams.map(([name, times]) => make("th", { colSpan: times.length }, name))),
    head(streams.flatMap(([, times]) => times.map(time))),
    ...rows.map(([word, weights]) =>
      make("tr", {}, make("th", { scope: "row", dir: "auto" }, word), ...weights.map(cell)),
    ),
  );
}

function article(card) {
  const references = (some) => list("references", some.map((line) => [line]));
  const columns = (...parts) => make("div", { className: "columns" }, ...parts);
  return make(
    "article",
    {},
    text("div", "clip quiet", card.clip),
    frames(card),
    columns(...captions(card)),
    columns(
      card.references.length > 0 &&
        section("References", folded(card.references, SHOWN_REFERENCES, references)),
      card.draft && section("Draft", text("div", "draft", card.draft)),
      card.neighbours && section("Nearest training clips", list("neighbours", card.neighbours)),
      card.retrieved && section("It drew on", list("retrieved", card.retrieved)),
      card.attention && section("Attention over time", attention(card)),
    ),
  );
}

function showMore() {
  find("main").append(...waiting.splice(0, CARDS_AT_ONCE).map(article));
  find("#more").hidden = !waiting.length;
}

function showAfresh() {
  const words = find("#words").value.toLowerCase().split(/\s+/);
  const flag = find("#flag").value;
  const holdsWords = (card) => {
    const said = [card.clip, ...card.captions.map((one) => one.caption)].join(" ").toLowerCase();
    return words.every((word) => said.includes(word));
  };
  waiting = cards.filter((card) => holdsWords(card) && (!flag || flagsOf(card).includes(flag)));
  waiting.sort(orders[find("#order").value]);
  find("#count").textContent = `${waiting.length} of ${cards.length} clips`;
  find("main").replaceChildren();
  showMore();
  scrollTo(0, 0);
}

document.title = find("h1").textContent = title;
find("#summary").textContent = summary;
find("#order").append(...Object.keys(orders).map((name) => new Option(name)));
const flags = [...new Set(cards.flatMap(flagsOf))].sort();
find("#flag").append(new Option("Flagged or not", ""), ...flags.map((name) => new Option(name)));
find("#flag").hidden = !flags.length;
find("nav").addEventListener("input", showAfresh);
find("#more").addEventListener("click", showMore);
new IntersectionObserver(([seen]) => seen.isIntersecting && showMore()).observe(find("#more"));
showAfresh();
