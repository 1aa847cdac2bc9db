"""With asyncio: when the daemon stops, say how long each person spoke."""

import asyncio
from collections import defaultdict

from rtsep_clients import AsyncSubscriber


async def main() -> None:
    seconds: dict[str, float] = defaultdict(float)
    previous = None
    with AsyncSubscriber("speakers/", once=True) as subscriber:
        async for message in subscriber:
            if previous:
                for talker in previous["active"]:
                    seconds[talker] += (message["start"] - previous["start"]) / 16000
            previous = message
    for talker, total in sorted(seconds.items()):
        print(f"{talker} spoke for {total:.1f} s")


asyncio.run(main())
