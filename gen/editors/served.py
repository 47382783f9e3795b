"""An editor behind an OpenAI-compatible `images/edits` route."""

import base64
from collections.abc import Iterator, Sequence

from crossworld import images
from crossworld.endpoints import Endpoint, NonsenseError
from crossworld.errors import ImageError
from crossworld.gen.editors.base import Editor, Job
from crossworld.images import Pixels
from crossworld.models import Model
from crossworld.reasons import Stop


class ServedEditor(Editor):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.endpoint = Endpoint(model)

    def edit(self, jobs: Sequence[Job]) -> Iterator[Pixels | Stop]:
        return self.endpoint.each(self._edit, jobs)

    def _edit(self, job: Job) -> Pixels:
        picture = "photo.png", images.to_png(job.picture()), "image/png"
        reply = self.endpoint.client.images.edit(
            model=self.endpoint.name, image=picture, prompt=job.prompt, extra_body=self.model.settings.options
        )
        if not (reply.data and reply.data[0].b64_json):
            raise NonsenseError("it holds no image; set response_format to b64_json in `options`")
        try:
            return images.decode(base64.b64decode(reply.data[0].b64_json), "the edit")
        except ImageError as error:
            raise NonsenseError(error) from None
