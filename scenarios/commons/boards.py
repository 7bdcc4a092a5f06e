"""Noticeboards: posts wait there for whoever comes by."""

from __future__ import annotations

from typing import TYPE_CHECKING

from world import Act

if TYPE_CHECKING:
    from world import World


class Boards:
    def __init__(self, world: World) -> None:
        self._world = world
        self._posts: dict[str, list[tuple[Act, set[str]]]] = {}  # by board: each post, and who has read it

    def pin(self, act: Act, signed: bool) -> None:
        space = self._world.space
        board = next(each for each in space.place(act.region).structures if each.kind == "noticeboard")
        self._world.announce(act)
        act.target, act.named = board.id, None if signed else (act.actor,)
        posts = self._posts.setdefault(board.id, [])
        posts.append((act, set(space.people(act.region))))
        posts.sort(key=lambda post: (post[0].tick, post[0].actor if post[0].named is None else "", post[0].text))

    def clear(self, board: str) -> None:
        self._posts.pop(board, None)

    def show_to_newcomers(self) -> None:
        for board, posts in sorted(self._posts.items()):
            for post, readers in posts:
                newcomers = [name for name in self._world.space.people(post.region) if name not in readers]
                if newcomers:
                    readers.update(newcomers)
                    self._world.emit(
                        "read",
                        newcomers,
                        actor=post.actor,
                        named=None if post.named is None else (),
                        region=post.region,
                        target=board,
                        text=post.text,
                        data={"posted": post.tick},
                        hidden={"post": post.seq},
                    )
