"""The review page's server. It answers only to loopback names, and takes verdicts only from its own page."""

from pathlib import Path
from urllib.parse import urlencode

import uvicorn
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from crossworld.app.review.index import PairIndex, View
from crossworld.app.review.pages import pages
from crossworld.errors import CrossworldError, explain
from crossworld.run.folder import Run
from crossworld.run.reviews import Review
from crossworld.run.store import Store
from crossworld.system.loopback import HOST, listen
from crossworld.system.progress import note

_POLICY = "default-src 'none'; img-src 'self'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'"
_HEADERS = [
    ("Content-Security-Policy", f"{_POLICY}; form-action 'self'; frame-ancestors 'none'"),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
]


class Site:
    """The page's request handlers. They run one at a time on the event loop, so the index needs no lock."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.index = PairIndex(run)

    async def page(self, request: Request) -> Response:
        view = View.model_validate(dict(request.query_params))
        if self.index.is_stale:
            self.index = PairIndex(self.run)
        entries = self.index.matching(view)
        place = self.index.place_to_show(entries, view)
        current = entries[place] if place < len(entries) else None
        following = entries[place + 1] if place + 1 < len(entries) else None

        def link(at: int) -> str:
            return "/?" + urlencode(view.model_dump(exclude_defaults=True) | {"at": at})

        html = pages.get_template("review.html").render(
            index=self.index,
            view=view,
            place=place,
            count=len(entries),
            entry=current,
            case=current and self.index.case(current),
            ahead=following and self.index.case(following),
            verdict=current and self.index.reviews.verdict(current.key),
            previous=link(entries[max(0, place - 1)].number) if entries else "",
            next=link(following.number if following else 0),
            precision=self.index.reviews.precision(entry.key for entry in self.index.sample_order),
            url=lambda blob: f"/images/{blob}",
        )
        return HTMLResponse(html, headers={"Cache-Control": "no-store"})

    async def script(self, request: Request) -> Response:
        return Response(pages.get_template("review.js").render(), media_type="text/javascript")

    async def image(self, request: Request) -> Response:
        name = request.path_params["name"]
        if name not in self.index.images or not (path := Store(self.run.store).path(name)).is_file():
            return PlainTextResponse("No such image.", 404)
        return FileResponse(path, headers={"Cache-Control": "max-age=86400, immutable"})

    async def verdict(self, request: Request) -> Response:
        own = f"http://{request.headers['host']}"
        # A browser lets another site send JSON only after asking, which nothing here allows.
        if request.headers.get("origin", own) != own or request.headers.get("content-type") != "application/json":
            return PlainTextResponse("Verdicts come from the review page only.", 403)
        review = Review.model_validate_json(await request.body())
        if not (entry := self.index.by_key.get(review.pair)):
            return PlainTextResponse("This pair is no longer in the run. Reload the page.", 409)
        self.index.reviews.add(review.model_copy(update={"id": self.index.case(entry).id}))
        return Response(status_code=204)


def _refusal(request: Request, error: Exception) -> Response:
    if isinstance(error, ValidationError):
        return PlainTextResponse(explain(error), 400)
    return PlainTextResponse(str(error), 500)


def server_for(run: Run) -> uvicorn.Server:
    site = Site(run)
    app = Starlette(
        routes=[
            Route("/", site.page),
            Route("/review.js", site.script),
            Route("/images/{name}", site.image),
            Route("/verdict", site.verdict, methods=["POST"]),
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
        note(f"Verdicts go to {run.reviews}. The next build-train or regenerate-splits applies them.")
        server.run([listener])
