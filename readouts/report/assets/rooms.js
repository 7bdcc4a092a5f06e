// A tab for each room.
"use strict";
if (DATA.panels.rooms.rooms.length > 1) {
  for (const room of [null, ...DATA.panels.rooms.rooms]) {
    const open = ({ target }) => {
      press($("tabs"), target);
      Player.show((step) => room == null || step.room === room);
    };
    $("tabs").append(el("button", { "aria-pressed": room == null, click: open }, room ?? "All rooms"));
  }
}
