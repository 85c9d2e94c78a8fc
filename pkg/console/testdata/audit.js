// Lists what makes a page hard to use: sideways scrolling, faint text (WCAG AA), and controls without a name.
(() => {
  const faults = new Set();
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (...layers) => {
    for (const color of layers) {
      canvas.fillStyle = color;
      canvas.fillRect(0, 0, 1, 1);
    }
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((c) => c / 255).map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  const backgrounds = (e) => (e ? [...backgrounds(e.parentElement), getComputedStyle(e).backgroundColor] : ["white"]);

  if (document.documentElement.scrollWidth > innerWidth) faults.add("the page scrolls sideways");
  if (document.querySelectorAll("h1").length !== 1) faults.add("the page needs one h1");
  for (const e of document.querySelectorAll("body *:not(svg *)")) {
    if (!e.checkVisibility()) continue;
    const name = `<${e.localName} class="${e.className}">`;
    if (e.matches("a[href], button, input, select, textarea") && !(e.ariaLabel || e.labels?.length || e.textContent.trim())) faults.add(`${name} has no name`);
    if (![...e.childNodes].some((n) => n.nodeType === Node.TEXT_NODE && n.data.trim())) continue;
    const pair = [luminance(...backgrounds(e)) + 0.05, luminance(getComputedStyle(e).color) + 0.05];
    const contrast = Math.max(...pair) / Math.min(...pair);
    if (contrast < 4.5) faults.add(`${name} has a contrast of ${contrast.toFixed(1)}`);
  }
  return [...faults].join("\n");
})()
