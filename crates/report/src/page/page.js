const XLINK = "http://www.w3.org/1999/xlink";

function save(figure) {
  const svg = new XMLSerializer().serializeToString(figure.querySelector("svg"));
  const words = figure.querySelector("h3").textContent.toLowerCase().match(/[\p{L}\p{N}]+/gu);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
  link.download = `${(words ?? ["figure"]).join("-").slice(0, 80)}.svg`;
  link.click();
}

// An image of one area's cells, enlarged here since some programs would blur it.
function picture(levels, rows, columns, palette, width) {
  const zoom = Math.max(1, Math.round(width / columns));
  const canvas = document.createElement("canvas");
  [canvas.width, canvas.height] = [columns * zoom, rows * zoom];
  const context = canvas.getContext("2d");
  levels.forEach((level, cell) => {
    context.fillStyle = palette[level][0];
    context.fillRect((cell % columns) * zoom, Math.floor(cell / columns) * zoom, zoom, zoom);
  });
  return canvas.toDataURL();
}

function paint(figure, levels, screens, palette) {
  for (const element of figure.querySelectorAll("[data-area]")) {
    const [start, rows, columns] = screens[element.dataset.area];
    if (element.tagName === "image") {
      const cells = levels.subarray(start, start + rows * columns);
      const width = element.width.baseVal.value;
      element.setAttributeNS(XLINK, "xlink:href", picture(cells, rows, columns, palette, width));
    } else {
      const [fill, ink] = palette[levels[start]];
      element.setAttribute("fill", fill);
      for (const text of element.parentNode.querySelectorAll("text")) text.setAttribute("fill", ink);
    }
  }
}

function play(player) {
  const film = JSON.parse(player.querySelector("script").textContent);
  const reels = film.reels.map(({ levels }) => Uint8Array.from(atob(levels), (c) => c.charCodeAt(0)));
  const [button, slider, clock] = player.querySelector(".controls").children;
  let timer = null;
  const show = () => {
    const frame = slider.valueAsNumber;
    clock.textContent = film.times[frame];
    player.querySelectorAll("figure").forEach((figure, reel) => {
      const levels = reels[reel].subarray(frame * film.cells, (frame + 1) * film.cells);
      paint(figure, levels, film.screens, film.reels[reel].palette);
      figure.querySelector(".clock text").textContent = film.times[frame];
    });
  };
  const stop = () => {
    clearInterval(timer);
    [timer, button.textContent] = [null, "Play"];
  };
  const step = () => {
    slider.stepUp();
    show();
    if (slider.value === slider.max) stop();
  };
  slider.addEventListener("input", () => (stop(), show()));
  button.addEventListener("click", () => {
    if (timer !== null) return stop();
    if (slider.value === slider.max) slider.value = 0;
    show();
    button.textContent = "Pause";
    timer = setInterval(step, Math.min(400, Math.max(50, 6000 / film.times.length)));
  });
}

for (const figure of document.querySelectorAll("figure")) {
  figure.querySelector(".save").addEventListener("click", () => save(figure));
  const [art, svg] = [figure.querySelector(".art"), figure.querySelector("svg")];
  if (svg.width.baseVal.value > art.clientWidth + 1) {
    art.classList.add("large");
    svg.addEventListener("click", () => art.classList.toggle("whole"));
  }
}
document.querySelectorAll(".player").forEach(play);
