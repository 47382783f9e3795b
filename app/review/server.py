"""The review page's server. It answers only to loopback names, and takes verdicts only from its own page."""

from pathlib import Path

import uvicorn
from pydantic import Field, TypeAdapter, ValidationError
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from crossworld.app.review import listing, pages
from crossworld.app.review.index import PairIndex
from crossworld.errors import CrossworldError, explain
from crossworld.run.folder import Run
from crossworld.run.reviews import Decision, Review
from crossworld.run.store import Store
from crossworld.system.loopback import HOST, listen
from crossworld.system.progress import note

_POLICY = (
    "default-src 'none'; img-src 'self'; script-src 'self'; connect-src 'self'; style-src 'self' 'unsafe-inline'; "
    "form-action 'self'; frame-ancestors 'none'"
)
_HEADERS = [
    ("Content-Security-Policy", _POLICY),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
]
_PAGES = {
    listing.SAMPLE: pages.sample_page,
    listing.LIST: pages.list_page,
    listing.GRID: pages.grid_page,
    listing.RESULT: pages.result_page,
}
_ASSETS = {
    "review.js": "text/javascript",
    "viewer.js": "text/javascript",
    "grid.js": "text/javascript",
    "style.css": "text/css",
    "icon.svg": "image/svg+xml",
}


class _Given(Review):
    shown: Decision | None = Field(None, exclude=True)  # the verdict that the page had for the pair until now


_verdicts = TypeAdapter(list[_Given])


class Site:
    """The page's request handlers. They run one at a time on the event loop, so the index needs no lock."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.index = PairIndex(run)

    async def page(self, request: Request) -> Response:
        view = listing.View.model_validate(dict(request.query_params))
        self._catch_up()
        return HTMLResponse(_PAGES[request.url.path](self.index, view), headers={"Cache-Control": "no-store"})

    async def asset(self, request: Request) -> Response:
        name = request.url.path.removeprefix("/")
        path = Path(__file__).with_name("templates") / name
        return FileResponse(path, media_type=_ASSETS[name], headers={"Cache-Control": "no-cache"})

    async def image(self, request: Request) -> Response:
        name = request.path_params["name"]
        if name not in self.index.images or not (path := Store(self.run.store).path(name)).is_file():
            return PlainTextResponse("No such image.", 404)
        return FileResponse(path, headers={"Cache-Control": "max-age=86400, immutable"})

    async def verdicts(self, request: Request) -> Response:
        own = f"http://{request.headers['host']}"
        # A browser lets another site send JSON only after asking, which nothing here allows.
        if request.headers.get("origin", own) != own or request.headers.get("content-type") != "application/json":
            return PlainTextResponse("Verdicts come from the review page only.", 403)
        reviews = _verdicts.validate_json(await request.body())
        self._catch_up()
        for review in reviews:
            if not (entry := self.index.by_key.get(review.pair)):
                return PlainTextResponse("A build has changed or removed that pair.", 409)
            standing = self.index.reviews.verdict(review.pair)
            if "shown" in review.model_fields_set and standing not in (review.shown, review.verdict):
                done = f"{standing}ed" if standing else "cleared"
                return PlainTextResponse(f"Pair {entry.number} was {done} in another tab meanwhile.", 409)
            review.id = self.index.case(entry).id
        self.index.reviews.add(*reviews)
        return Response(status_code=204)

    def _catch_up(self) -> None:
        """Take in what a build or another reviewer has written since the last request."""
        if self.index.is_stale:
            earlier, self.index = self.index, PairIndex(self.run)
            earlier.close()
        self.index.reviews.refresh()


def _refusal(request: Request, error: Exception) -> Response:
    if isinstance(error, ValidationError):
        return PlainTextResponse(explain(error), 400)
    return PlainTextResponse(str(error), 500)


def server_for(run: Run) -> uvicorn.Server:
    site = Site(run)
    app = Starlette(
        routes=[
            *(Route(path, site.page) for path in _PAGES),
            *(Route(f"/{name}", site.asset) for name in _ASSETS),
            Route("/images/{name}", site.image),
            Route("/verdicts", site.verdicts, methods=["POST"]),
        ],
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"])],
        exception_handlers=dict.fromkeys((ValidationError, CrossworldError, OSError), _refusal),
    )
    return uvicorn.Server(uvicorn.Config(app, log_level="warning", headers=_HEADERS, lifespan="off", ws="none"))


def review(folder: Path, port: int) -> None:
    run = Run(folder)
    run.state()  # refuses a folder that is no run
    with listen(port) as listener:
        server = server_for(run)
        note(f"Review at http://{HOST}:{listener.getsockname()[1]}/ and stop with Ctrl-C.")
        note(f"Verdicts go to {run.reviews}. `crossworld regenerate-splits` or the next build applies them.")
        server.run([listener])
