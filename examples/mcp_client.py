"""Play a seat of a Moot commons over MCP: `python mcp_client.py LINK`. Put your own agent in `choose`."""

import asyncio
import sys

from mcp import Client


def choose(turn: dict) -> list[tuple[str, dict]]:
    """A turn has a `message` and the names of its open `tools`. An episode's first turn also has the `rules`."""
    greeting = [("say", {"text": "Good morning."})] if "rules" in turn else []
    return [*greeting, ("gather" if "gather" in turn["tools"] else "wait", {})]


async def play(link: str) -> None:
    async with Client(link) as client:

        async def call(tool: str, arguments: dict) -> dict:
            result = await client.call_tool(tool, arguments)
            if result.is_error:  # a real agent would read the fault and try again, since it costs no turn
                raise RuntimeError(result.content[0].text)
            return result.structured_content

        while (news := await call("wait_for_turn", {}))["status"] not in ("over", "stopped"):
            print(news.get("message", "..."), end="\n\n")
            if news["status"] == "turn":
                for tool, arguments in choose(news):
                    await call(tool, arguments)
                await call("submit_turn", {})
            elif news["status"] == "question":
                await call("answer_question", {"answer": input(f"{news['next']} ")})
        print(news["next"])


if __name__ == "__main__":
    asyncio.run(play(sys.argv[1]))
