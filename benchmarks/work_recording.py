"""Build work.py's items with whichever Crossworld is on the path, and write down all that its models were given.

It builds twice: with narrow models in this process, whose tensors have the real lengths, and with a server. The models
do their work, and then their results are replaced by the script's.
"""

import base64
import dataclasses
import email
import io
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import work_mix
from PIL import Image

import crossworld

_IS_IN_PACKAGES = bool(find_spec("crossworld.flows.build"))
_STEPS = "plan", "world A", "world B", "closer look", "fidelity", "edit"


def module(name, package):
    """A module that lay at the top of the package in the first release."""
    return import_module(f"crossworld.{package}.{name}" if _IS_IN_PACKAGES else f"crossworld.{name}")


def wrap(owner, name):
    """Decorate a function that takes the place of an attribute, and gets the original first."""

    def replace(function):
        original = getattr(owner, name)
        setattr(owner, name, lambda *arguments, **options: function(original, *arguments, **options))

    return replace


class Recorder:
    def __init__(self):
        self.events, self.step, self.script = [], None, None
        self._watched = set()

    def add(self, kind, **facts):
        if self.step in _STEPS:  # and not a model's trial
            self.events.append({"kind": kind, "step": self.step, **facts})

    def watch(self, network):
        """Record the shapes of each pass through a model's three parts."""
        if network in self._watched:
            return
        self._watched.add(network)
        model = network.config.model_type
        if model == "qwen3_vl":  # only shapes matter, and even narrow blocks would take most of the time
            del network.model.visual.blocks[:]

        def text(_, __, inputs):
            rows, tokens, _ = inputs["inputs_embeds"].shape
            cache = inputs.get("cache", inputs.get("past_key_values"))
            self.add("text", model=model, rows=rows, tokens=tokens, before=cache.get_seq_length() if cache else 0)

        def vision(_, __, inputs):
            if (pixels := inputs.get("pixel_values")) is not None:
                patches = inputs["image_grid_thw"].prod(-1).tolist() if pixels.ndim == 2 else list(map(len, pixels))
                self.add("vision", model=model, patches=patches)

        network.model.language_model.register_forward_pre_hook(text, with_kwargs=True)
        network.model.register_forward_pre_hook(vision, with_kwargs=True)
        network.lm_head.register_forward_pre_hook(
            lambda _, given: self.add("head", model=model, places=given[0].shape[:2].numel())
        )


def take_over(recorder):
    chat, served, base = (module(f"vlm.{name}", "models") for name in ("chat", "served", "base"))
    chat.batch_size_of = lambda model, on_gpu: on_gpu  # the padding depends on it
    chat.how_many_fit = lambda bytes_each: int(17e9 / bytes_each)  # beside the three models, on an 80 GB card
    # The drawn things are no real edits, so the pixel gates are opened. They call no model.
    import_module("crossworld.filters.pixels").pixel_verdict = lambda *_: None
    # The script has no answers for the models' trials, which a run pays for once.
    if _IS_IN_PACKAGES:
        import_module("crossworld.flows.build.trials").Trials.run_missing = lambda _: None
    else:
        import_module("crossworld.flows.preflight").try_models = lambda *_: None

    @wrap(module("store", "run").Store, "remember")
    def note_step(remember, store, *arguments, **options):
        recorder.step = options.get("label", "").partition(":")[0]
        return remember(store, *arguments, **options)

    @wrap(chat.ChatVlm, "__init__")
    def watch(open_model, vlm, model):
        open_model(vlm, model)
        recorder.watch(vlm.network)

    @wrap(base.Question, "belief")
    def answer(belief, question, by_label, votes=False):
        right = recorder.script.answer(question.text, recorder.step)
        orders = (tuple(0.99 if option == right else 0.01 / len(by_label) for option in question.options),)
        return belief(question, by_label).model_copy(update={"orders": orders})

    def plan(write, vlm, prompts):
        replies = [recorder.script.plan(one.text, not getattr(one, "viewport", None)) for one in prompts]
        if isinstance(vlm, chat.ChatVlm):  # a batch takes as many steps as its longest reply
            steps = 1 + max(len(vlm.tokenizer.encode(reply)) for reply in replies)
            vlm.network.generation_config.min_new_tokens = steps
            prompts = [dataclasses.replace(one, max_tokens=steps) for one in prompts]
            recorder.add("reply", tokens=steps)
        assert all(isinstance(reply, str) for reply in write(vlm, prompts))
        return iter(replies)

    wrap(chat.ChatVlm, "write")(plan)
    wrap(served.ServedVlm, "write")(plan)


def serve(recorder):
    """Start a server on loopback for the editor and the VLMs, and give its address."""

    def chat(data):
        body = json.loads(data)
        *shown, text = body["messages"][0]["content"]
        sizes = [_opened(base64.b64decode(part["image_url"]["url"].partition(",")[2])).size for part in shown]
        recorder.add("request", model=body["model"], bytes=len(data), text=text["text"], pictures=sizes)
        said = "{}" if recorder.step == "plan" else "A" if "Choices:" in text["text"] else "yes"
        return {"choices": [{"index": 0, "message": {"role": "assistant", "content": said}}]}

    def edit(data, content_type):
        form = email.message_from_bytes(f"Content-Type: {content_type}\r\n\r\n".encode() + data).get_payload()
        fields = {part.get_param("name", header="content-disposition"): part.get_payload(decode=True) for part in form}
        picture = _opened(fields["image"])
        recorder.add("edit", size=picture.size, bytes=len(data))
        Image.fromarray(work_mix.edited(np.array(picture), fields["prompt"].decode())).save(file := io.BytesIO(), "BMP")
        return {"created": 0, "data": [{"b64_json": base64.b64encode(file.getvalue()).decode()}]}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.reply({"object": "list", "data": [{"id": name} for name in ("qwen3_vl", "gemma4_unified", "editor")]})

        def do_POST(self):
            data = self.rfile.read(int(self.headers["Content-Length"]))
            self.reply(chat(data) if "chat" in self.path else edit(data, self.headers["Content-Type"]))

        def reply(self, body):
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    ThreadingHTTPServer.request_queue_size = 128
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/v1"


def _opened(data):
    return Image.open(io.BytesIO(data))


def main():
    models, out, *sources = map(Path, sys.argv[1:])
    recorder, events = Recorder(), {}
    take_over(recorder)
    url = serve(recorder)
    for source in sources:
        events[source.parent.name] = recorder.events = []
        for place in (f"{models}/", f"{url}#"):  # the second build finds the first one's edits in the store
            recorder.script = work_mix.Script(source)
            qwen, gemma = ({"model": place + name, "dtype": "float32"} for name in ("qwen3_vl", "gemma4_unified"))
            roles = {"planner": qwen, "verifiers": [qwen, gemma], "editor": f"{url}#editor"}
            settings = {"profile": "gpu", "test_pairs": 0, "workers": 1}
            funnel = crossworld.build(source, out / source.parent.name, **roles, **settings)
            assert funnel.by_attempt == {2: funnel.items // 2}, funnel
    (out / "events.json").write_text(json.dumps(events))


if __name__ == "__main__":
    main()
