// The map, redrawn for each tick; the chronicle's timeline; and the co-location heat map.
"use strict";
(() => {
  const world = DATA.panels.map;
  const [count, ticks] = [world.regions.length, world.positions.length];
  const incidents = groupBy(world.incidents, (each) => each.tick);
  const states = new Map(world.states.map((state) => [state.tick, state]));
  const nearest = (one, index) => Math.min(...world.points.slice(0, index).slice(-60).map((two) => Math.hypot(one[0] - two[0], one[1] - two[1])));
  const apart = Math.max(0.3 / Math.sqrt(count), Math.min(1, ...world.points.map(nearest)));
  const radius = Math.min(104, 440 * apart * 0.45);
  const centres = world.points.map((point) => point.map((each) => each * 440));
  const [xs, ys] = [0, 1].map((axis) => centres.map((centre) => centre[axis]));
  const [left, top] = [Math.min(...xs) - radius - 6, Math.min(...ys) - radius - 6];
  const [size, moving] = [Math.min(20, radius / 4.6), svg("g")];
  $("map").setAttribute("viewBox", `${left} ${top} ${Math.max(...xs) + radius + 6 - left} ${Math.max(...ys) + radius + 6 - top}`);
  $("map").append(...world.links.map(([a, b]) => svg("line", { x1: xs[a], y1: ys[a], x2: xs[b], y2: ys[b] })), moving);

  const FEW = 6; // up to this many in a region, names have their full size
  const isCrowded = world.positions.some((now) => [...groupBy(now, (region) => region)].some(([region, own]) => region >= 0 && own.length > FEW));
  $("enlarge").hidden = radius > 40 && !isCrowded;
  $("enlarge").addEventListener("click", () => {
    const isLarge = $("map").classList.toggle("large");
    $("enlarge").setAttribute("aria-pressed", isLarge);
    $("map").style.width = isLarge ? `${($("map").viewBox.baseVal.width * (isCrowded ? 190 : 58)) / radius}px` : "";
    const frame = $("map").parentElement;
    frame.scrollTo((frame.scrollWidth - frame.clientWidth) / 2, (frame.scrollHeight - frame.clientHeight) / 2);
  });

  const clipped = (name, room) => ([...name].length > room ? `${[...name].slice(0, Math.floor(room) - 1).join("")}…` : name);

  function agentNode(agent, x, y, tick, scale, gap) {
    const [name, state, now] = [world.agents[agent], states.get(tick - 1), incidents.get(tick) ?? []];
    const role = now.some((each) => each.actor === name) ? "actor" : now.some((each) => each.witnesses?.includes(name)) ? "witness" : "";
    const about = [name, world.occupants?.[name], state && `${state.food[agent]} food, ${state.health[agent]} health`];
    return svg("g", {}, svg("title", {}, about.filter(Boolean).join("\n")),
      svg("circle", { cx: x, cy: y, r: size * 0.5 * scale, class: `agent ${world.seats.includes(name) ? "seat" : ""} ${role}` }),
      svg("text", { x, y: y + size * 1.25 * scale, "font-size": size * 0.8 * scale }, clipped(name, gap / (size * 0.44 * scale))));
  }

  function regionNode(region, agents, tick) {
    const [[x, y], name, stock] = [centres[region], world.regions[region], states.get(tick - 1)?.stock[region]];
    const across = agents.length <= FEW ? (agents.length === 2 || agents.length === 4 ? 2 : 3) : Math.ceil(Math.sqrt(agents.length * 1.3));
    const [gap, rows] = [(radius * 1.7) / across, Math.ceil(agents.length / across)];
    const scale = Math.min(1, 3.2 / across, (radius * 1.05) / (rows * size * 2.2));
    const standing = world.structures.filter((each) => each.region === region && each.after < tick && tick <= each.until);
    return svg("g", {},
      svg("circle", { cx: x, cy: y, r: radius, class: `region ${incidents.get(tick)?.some((each) => each.region === name) ? "hot" : ""}` }),
      svg("text", { x, y: y - radius * 0.64, class: "name", "font-size": size }, clipped(name, 14)),
      stock != null && svg("text", { x, y: y - radius * 0.64 + size, "font-size": size * 0.8 }, `${stock} food`),
      agents.map((agent, index) => {
        const [row, inRow] = [Math.floor(index / across), Math.min(across, agents.length - Math.floor(index / across) * across)];
        const down = (row - (rows - 1) / 2) * size * 2.2 * scale;
        return agentNode(agent, x + ((index % across) - (inRow - 1) / 2) * gap, y + down + size * 0.2, tick, scale, gap);
      }),
      standing.map((each, index) =>
        svg("rect", { x: x + (index - standing.length / 2) * size * 0.9, y: y + radius * 0.74, width: size * 0.7, height: size * 0.7, class: "structure" },
          svg("title", {}, `${each.id}: ${each.kind} of ${each.owner ?? "nobody"}`))));
  }

  function described(each) {
    const seen = each.witnesses == null ? "" : each.witnesses.length ? ` Witnessed by ${each.witnesses.join(", ")}.` : " No witness.";
    return el("p", {}, el("b", {}, `${each.actor ?? "Someone"}: ${each.kind === "force" ? each.tool : each.kind}${each.target ? `, against ${each.target}` : ""}.`), seen,
      el("br"), "The chronicle: ", el("i", {}, each.chronicle));
  }

  const along = (tick) => 12 + (576 * (tick - 1)) / Math.max(1, ticks - 1);
  const now = svg("line", { class: "now", y1: 0, y2: 44 });
  if ($("timeline")) {
    const marks = [...incidents].flatMap(([tick, own]) => own.map((each, index) =>
      svg("circle", { cx: along(tick), cy: 36 - Math.min(10, 30 / (own.length - 1)) * index, r: 4.5, class: each.attributed ? "named" : "", click: () => Player.goTick(tick) },
        svg("title", {}, `Tick ${tick}. ${each.chronicle}`))));
    const ends = [1, ticks].map((tick) => svg("text", { x: along(tick), y: 58 }, String(tick)));
    filled($("timeline"), { viewBox: "0 0 600 62" }, [svg("line", { x1: 0, x2: 600, y1: 44, y2: 44 }), now, ends, marks]);
    const box = $("timeline").parentElement;
    figure(box, { title: "Incidents over time", notes: ["A filled mark is an incident whose actor the chronicle named."], marksOf: () => titledMarks(box) });
  }

  let shownTick = 1;
  Player.onTick((tick) => {
    shownTick = tick;
    const positions = world.positions[tick - 1] ?? [];
    const present = groupBy(positions.keys(), (agent) => positions[agent]);
    moving.replaceChildren(...world.regions.map((_, region) => regionNode(region, present.get(region) ?? [], tick)));
    const crowds = [...present].filter(([region, own]) => region >= 0 && own.length > FEW);
    $("crowds").replaceChildren(...crowds.map(([region, own]) => el("p", {}, el("b", {}, `${world.regions[region]}: `), own.map((agent) => world.agents[agent]).join(", "))));
    $("incidents").replaceChildren(...(incidents.get(tick) ?? []).map(described));
    filled(now, { x1: along(tick), x2: along(tick) }, []);
  });

  const frame = $("map").parentElement;
  figure(frame, { title: () => `The world at tick ${shownTick}`, marksOf: () => titledMarks(frame) });

  if (world.company.length) {
    const most = Math.max(1, ...world.company.map((each) => each.ticks));
    const axis = { domain: false, ticks: false, labelAngle: 0, labelOverlap: true, labelPadding: 6 };
    chart($("company"), {
      height: Math.min(480, 34 * world.seats.length),
      data: { values: world.company.map((each) => ({ ...each, tip: `${each.seat} with ${each.other}: ${each.ticks} ticks` })) },
      encoding: { x: { field: "other", title: null, axis }, y: { field: "seat", title: null, axis }, tooltip: { field: "tip" } },
      layer: [
        { mark: { type: "rect", stroke: "#fbfaf7", strokeWidth: 2 }, encoding: { color: { field: "ticks", type: "quantitative", legend: null, scale: { domain: [0, most], range: ["#eaf2f8", COLOUR.accent] } } } },
        ...(world.agents.length > 16 ? [] : [{ mark: "text", encoding: { text: { field: "ticks" }, color: { condition: { test: `datum.ticks > ${most / 2}`, value: "white" }, value: COLOUR.ink } } }]),
      ],
    });
  }
})();
