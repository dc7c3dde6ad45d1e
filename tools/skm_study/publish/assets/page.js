// What Furo lacks: drawers that a keyboard can open, and a sign that a table is cut off.
"use strict";

for (const [name, selector] of [["__navigation", ".sidebar-drawer"], ["__toc", ".toc-drawer"]]) {
  const toggle = document.getElementById(name);
  const drawer = document.querySelector(selector);
  const buttons = [...document.querySelectorAll(`.page label[for="${name}"]`)];

  for (const button of buttons) {
    Object.assign(button, { tabIndex: 0, role: "button", ariaLabel: toggle.ariaLabel });
    button.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      toggle.checked = true;
      [...drawer.querySelectorAll("a")].find((link) => link.checkVisibility()).focus();
    });
  }
  drawer.addEventListener("keydown", (event) => {
    if (event.key === "Escape") buttons.find((button) => button.checkVisibility())?.focus();
  });
  document.addEventListener("focusin", (event) => {
    if (!drawer.contains(event.target)) toggle.checked = false;
  });
}

const watcher = new ResizeObserver((changes) => {
  for (const { target } of changes) {
    target.classList.toggle("cut", target.scrollWidth > target.clientWidth + 1);
  }
});
document.querySelectorAll(".table-wrapper").forEach((table) => watcher.observe(table));
