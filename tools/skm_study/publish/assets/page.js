// What Furo lacks: drawers that a keyboard can open and close, and that close after a choice.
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
  document.addEventListener("keydown", (event) => {
    if (event.key !== "Escape" || !toggle.checked) return;
    toggle.checked = false;
    buttons.find((button) => button.checkVisibility())?.focus();
  });
  drawer.addEventListener("click", (event) => {
    if (event.target.closest("a")) toggle.checked = false;
  });
  document.addEventListener("focusin", (event) => {
    if (!drawer.contains(event.target)) toggle.checked = false;
  });
}
