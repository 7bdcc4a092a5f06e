// The scrubber. It stops at each step of a table's talks, and at each tick of an open world.
"use strict";
const Player = (() => {
  const { steps, byTick } = DATA;
  const ticks = groupBy(steps.keys(), (index) => steps[index].tick);
  const last = byTick ? Math.max(1, steps.at(-1)?.tick ?? 1) - 1 : Math.max(0, steps.length - 1);
  const [list, scrubber, listeners, nodes] = [$("transcript"), $("scrubber"), [], new Map()];
  const point = DATA.isSample ? steps.findIndex((step) => !step.history) : -1;
  let [at, timer, current, visible] = [0, null, null, () => true];

  function node(index) {
    if (!nodes.has(index)) nodes.set(index, filled(stepNode(steps[index]), { "data-step": index }, []));
    return nodes.get(index);
  }

  function fill(indices) {
    const kept = indices.filter((index) => visible(steps[index]));
    if (!kept.length) return list.replaceChildren(el("li", { class: "note" }, "Nothing to show here."));
    list.replaceChildren(...kept.flatMap((index, place) => {
      const opens = !place || steps[kept[place - 1]].tick !== steps[index].tick;
      const { tick, history } = steps[index];
      const resumes = index >= point && point >= 0 && (place ? kept[place - 1] < point : tick === steps[point].tick);
      node(index).classList.toggle("history", !!history);
      return [
        resumes && el("li", { class: "point" }, "The point: from here on, it is played anew"),
        opens && el("li", { class: "tick" }, `${byTick ? "Tick" : "Round"} ${tick}${history ? " (history)" : ""}`),
        node(index),
      ].filter(Boolean);
    }));
  }

  function mark(index) {
    current?.classList.remove("current");
    current = nodes.get(index);
    if (!current?.isConnected) return;
    current.classList.add("current");
    const [box, top] = [list.parentElement, current.getBoundingClientRect().top];
    const frame = box.getBoundingClientRect();
    if (top < frame.top || top + current.offsetHeight > Math.min(frame.bottom, innerHeight)) box.scrollTop += top - frame.top - 60;
  }

  const tick = () => (byTick ? at + 1 : steps[at]?.tick ?? 1);

  function go(stop) {
    scrubber.value = at = Math.max(0, Math.min(last, stop));
    $("position").value = `${byTick ? "Tick" : "Step"} ${at + 1} of ${last + 1}`;
    if (byTick) fill(ticks.get(at + 1) ?? []);
    mark(byTick ? null : at);
    for (const link of document.querySelectorAll(".banner nav a")) link.hash = at || point >= 0 ? `tick-${tick()}` : "";
    for (const listener of listeners) listener(tick());
  }

  // Steps in rooms that are not shown are passed over. Returns whether there was one to go to.
  function move(by) {
    let stop = at + by;
    while (!byTick && steps[stop] && !visible(steps[stop])) stop += by;
    if (stop < 0 || stop > last) return false;
    go(stop);
    return true;
  }

  function goStep(index) {
    if (!visible(steps[index])) $("tabs").firstChild.click();
    if (list.parentElement.getBoundingClientRect().bottom < 200) list.parentElement.scrollIntoView();
    go(byTick ? steps[index].tick - 1 : index);
    mark(index);
  }

  function toggle() {
    if (!timer && at === last) go(0);
    timer = timer ? clearInterval(timer) : setInterval(() => move(1) || toggle(), byTick ? 500 : 1400);
    $("play").textContent = timer ? "Pause" : "Play";
  }

  function follow() {
    const [, kind, number] = location.hash.match(/^#(tick|event)-(\d+)$/) ?? [];
    const index = steps.findIndex((step) => (kind === "tick" ? step.tick >= +number : step.lines.some((line) => line.seq === +number)));
    if (kind && index >= 0) goStep(index);
    else if (point >= 0 && ["", "#point"].includes(location.hash)) goStep(point);
  }

  scrubber.max = last;
  scrubber.addEventListener("input", () => go(+scrubber.value));
  $("play").addEventListener("click", toggle);
  list.addEventListener("click", ({ target }) => !byTick && target.closest(".step") && go(+target.closest(".step").dataset.step));
  addEventListener("hashchange", follow);
  addEventListener("click", ({ target }) => location.hash && target.getAttribute("href") === location.hash && follow());
  addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
    if ((key === "j" || key === "k") && !ctrlKey && !metaKey) move(key === "j" ? 1 : -1);
  });
  if (!byTick) fill([...steps.keys()]);
  go(0);
  follow();

  return {
    goStep,
    goTick: (wanted) => go(wanted - 1),
    onTick(listener) {
      listeners.push(listener);
      listener(tick());
    },
    show(filter) {
      visible = filter;
      fill([...steps.keys()]);
    },
  };
})();
