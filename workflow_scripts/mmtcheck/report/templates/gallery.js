// The gallery makes only the cards that it shows, from the data of report/gallery.py. Text is never parsed as HTML.
const FIRST_CARDS = 6, MORE_CARDS = 100;
const byId = id => document.getElementById(id);
const data = JSON.parse(byId("lines").textContent);
const textsOf = numbers => numbers.map(number => data.texts[number]);
const cards = data.cards.map(([line, packed, bits, ...numbers]) => {
  const [set, system, outcome, source, reference, groups, judged] = textsOf(numbers);
  const outputs = packed.map(([mark, hasGaze, ...numbers]) => {
    const [thumbnail, photo, translation, answer, fault] = textsOf(numbers);
    return { mark, hasGaze, thumbnail, photo, translation, answer, fault };
  });
  return { set, system, line, outcome, source, reference, groups, judged, bits, outputs };
});
const selects = [...document.querySelectorAll(".filters select")];
const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });
let wanted = [], shown = 0;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function withChangesMarked(text, other) {
  const words = sentence => [...segmenter.segment(sentence)].map(part => part.segment);
  const unmatched = words(other ?? text);
  return words(text).map(word => {
    const place = unmatched.indexOf(word);
    if (place >= 0) unmatched.splice(place, 1);
    return place < 0 && word.trim() ? element("mark", {}, word) : word;
  });
}

function tinted([text, bits]) {
  if (bits < 0.1) return text;
  return element("span", { className: "saves", title: `${bits} bits`, style: `--strength: ${Math.min(bits / 2, 1)}` }, text);
}

function figure(output, title, other, judged) {
  const verdict = { 1: ` ✓ ${judged} right`, "-1": ` ✗ ${judged} wrong` }[output.mark] ?? "";
  const notes = [
    output.fault && `Left out, as it is ${output.fault}.`,
    output.answer && `The whole answer: ${output.answer}`,
    !output.thumbnail && output.photo,
  ];
  const caption = element("figcaption", {},
    element("small", {}, title + (output.thumbnail && output.hasGaze ? ", bright where it looked" : "") + (output.fault ? "" : verdict)),
    element("div", { dir: "auto" }, ...withChangesMarked(output.translation, other?.fault ? undefined : other?.translation)),
    ...notes.filter(Boolean).map(note => element("div", { className: "note", dir: "auto" }, note)));
  const photo = output.thumbnail ? [element("img", { src: output.thumbnail, alt: `${title}, ${output.photo}`, title: output.photo })] : [];
  return element("figure", {}, ...photo, caption);
}

function article(card) {
  const [own, wrong] = card.outputs, isClear = card.outcome === "overruled";
  const texts = [[isClear ? "Clear source" : "Source", [card.source]], ["Reference", card.bits.length ? card.bits.map(tinted) : [card.reference]]];
  const terms = texts.filter(([, parts]) => parts[0]).flatMap(([term, parts]) => [element("dt", {}, term), element("dd", { dir: "auto" }, ...parts)]);
  return element("article", { className: "card" },
    element("span", { className: `badge ${card.outcome.replace(" ", "-")}` }, card.outcome), " ",
    element("small", {}, element("bdi", {}, data.labels[card.system]), ", ", element("bdi", {}, card.set), `, line ${card.line}`),
    element("dl", {}, ...terms),
    figure(own, wrong ? "Own photo" : "Output", wrong, card.judged),
    wrong ? figure(wrong, isClear ? "Contrary photo" : "Wrong photo", own, card.judged) : "",
    element("p", { className: "note", dir: "auto" }, card.groups));
}

function withoutCase(text) {
  return text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f]/g, "").replaceAll("ı", "i");
}

// A number is a line's. Anything else must stand in the card as it is typed, but for case and accents.
function searchFor(query) {
  const number = query.match(/^(?:line |#)?(\d+)$/);
  if (number) return card => card.line === Number(number[1]);
  return card => {
    const outputs = card.outputs.flatMap(output => [output.translation, output.answer, output.photo]);
    card.searched ??= withoutCase([card.source, card.reference, card.groups, ...outputs].join("\n"));
    return card.searched.includes(query);
  };
}

function has(card, key, value) {
  if (value === "failed" && key === "outcome") return card.outcome !== "overruled" && card.outputs[0].mark < 0;
  return !value || card[key] === value;
}

function showMore(count) {
  byId("cards").append(...wanted.slice(shown, shown + count).map(article));
  shown = Math.min(wanted.length, shown + count);
  byId("count").textContent = `${shown.toLocaleString("en")} of ${wanted.length.toLocaleString("en")} shown`;
  byId("more").hidden = shown === wanted.length;
  byId("more").textContent = `Show ${Math.min(MORE_CARDS, wanted.length - shown)} more`;
}

// Systems mostly agree on which line is the most telling, and the first cards should not all show that one.
function withVariedStart(found) {
  const first = [];
  for (const card of found.slice(0, MORE_CARDS)) {
    if (first.length < FIRST_CARDS && !first.some(({ set, line }) => set === card.set && line === card.line)) first.push(card);
  }
  return [...new Set([...first, ...found])];
}

// Each option counts the cards that it would show, with the search and the other filters as they are.
function applyFilters() {
  const query = withoutCase(byId("search").value.trim());
  const found = query ? cards.filter(searchFor(query)) : cards;
  const passing = chosen => chosen.map(({ id, value }) => [id, value]).reduce((rest, [key, value]) => rest.filter(card => has(card, key, value)), found);
  for (const select of selects) {
    const rest = passing(selects.filter(other => other !== select)), key = select.id;
    for (const option of select.options) {
      const value = option.value, count = rest.filter(card => has(card, key, value)).length;
      option.textContent = `${option.dataset.name} (${count.toLocaleString("en")})`;
      option.hidden = option.disabled = !count && value !== "" && !option.selected;
    }
  }
  wanted = withVariedStart(passing(selects));
  shown = 0;
  byId("cards").replaceChildren();
  showMore(FIRST_CARDS);
}

for (const select of selects) select.addEventListener("change", applyFilters);
byId("search").addEventListener("input", applyFilters);
byId("more").addEventListener("click", () => showMore(MORE_CARDS));
// After Back, a browser restores the filters only once this script has run, and sends no event of change.
addEventListener("pageshow", () => setTimeout(applyFilters));
applyFilters();
