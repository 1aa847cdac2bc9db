"""Finals as server-sent events."""

import json
from collections.abc import AsyncIterator

from aiohttp import web

from rtsep.events import Transcript
from rtsep_daemons.server.openai_api.answers import Json, diarized_segment, text_of
from rtsep_daemons.server.refusal import as_refusal


async def stream_answer(
    request: web.Request, finals: AsyncIterator[Transcript], *, diarized: bool
) -> web.StreamResponse:
    """The answer begins with its first event, so that a bad file still gets an error's status."""
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "Cache-Control": "no-cache"})

    async def send(event: Json) -> None:
        await response.prepare(request)
        await response.write(f"data: {json.dumps(event)}\n\n".encode())

    said: list[Transcript] = []
    try:
        async for final in finals:
            delta = {"type": "transcript.text.delta", "delta": text_of([*said[-1:], final])[len(text_of(said[-1:])) :]}
            segment = diarized_segment(len(said), final)
            for event in [delta | {"segment_id": segment["id"]}, segment] if diarized else [delta]:
                await send(event)
            said.append(final)
        await send({"type": "transcript.text.done", "text": text_of(said)})
    except Exception as error:
        if not response.prepared:
            raise
        await send(as_refusal(error).as_json())
    await response.write(b"data: [DONE]\n\n")
    return response
