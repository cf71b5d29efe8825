// What is folded on the screen is printed too. An open reason would cover the grid, so it goes back to its place.
let folded = [];

function closeReason() {
  document.querySelector(":popover-open")?.hidePopover();
}

matchMedia("print").addEventListener("change", closeReason);
addEventListener("beforeprint", () => {
  closeReason();
  folded = [...document.querySelectorAll("details:not([open])")];
  for (const details of folded) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of folded) details.open = false;
});
