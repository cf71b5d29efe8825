// What is folded on the screen is printed too.
let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("details:not([open])")];
  for (const details of folded) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of folded) details.open = false;
});

const FIRST_CARDS = 6;
const filters = [...document.querySelectorAll(".filters select")];
const cards = [...document.querySelectorAll(".card")];
const more = document.getElementById("more");
let showsAll = false;

function passing(chosen) {
  return cards.filter(card => chosen.every(filter => !filter.value || card.dataset[filter.id] === filter.value));
}

function applyFilters() {
  for (const filter of filters) {
    const offered = new Set(passing(filters.filter(other => other !== filter)).map(card => card.dataset[filter.id]));
    for (const option of filter.options) option.hidden = option.disabled = option.value !== "" && !offered.has(option.value);
  }
  const wanted = passing(filters);
  const shown = new Set(showsAll ? wanted : wanted.slice(0, FIRST_CARDS));
  for (const card of cards) card.hidden = !shown.has(card);
  document.getElementById("count").textContent = `${shown.size} of ${cards.length} shown`;
  more.hidden = wanted.length <= FIRST_CARDS;
  more.textContent = showsAll ? "Show fewer" : `Show all ${wanted.length}`;
}

if (cards.length) {
  for (const filter of filters) filter.addEventListener("change", applyFilters);
  more.addEventListener("click", () => {
    showsAll = !showsAll;
    applyFilters();
  });
  // After Back, a browser restores the filters only once this script has run, and sends no event of change.
  addEventListener("pageshow", () => setTimeout(applyFilters));
  applyFilters();
}
