// One tooltip for every element with data-tip, on hover and on focus. It floats, so that no scrolling box clips it.
{
  const MARGIN = 8;
  const tip = Object.assign(document.createElement("div"), { id: "tip", role: "tooltip", hidden: true });
  let owner = null;
  document.body.append(tip);

  const show = (element) => {
    owner?.removeAttribute("aria-describedby");
    owner = element;
    tip.hidden = !owner;
    if (!owner) return;
    owner.setAttribute("aria-describedby", tip.id);
    tip.textContent = owner.dataset.tip;
    const { left, top, bottom } = owner.getBoundingClientRect();
    const fitsBelow = bottom + tip.offsetHeight + MARGIN < innerHeight;
    tip.style.left = `${Math.max(MARGIN, Math.min(left, innerWidth - tip.offsetWidth - 3 * MARGIN))}px`;
    tip.style.top = `${fitsBelow ? bottom + MARGIN : top - tip.offsetHeight - MARGIN}px`;
  };

  for (const type of ["mouseover", "focusin"]) {
    document.addEventListener(type, ({ target }) => show(target.closest?.("[data-tip]")));
  }
  document.addEventListener("click", ({ target }) => target.closest("a") && show(null));
  document.addEventListener("keydown", ({ key }) => key === "Escape" && show(null));
  document.addEventListener("scroll", () => show(owner?.matches(":focus-visible") ? owner : null), true);
}
