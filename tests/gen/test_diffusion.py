import inspect
import json
from dataclasses import replace
from functools import partial, wraps

import diffusers
import numpy as np
import pytest
import torch
from diffusers.pipelines.qwenimage.pipeline_qwenimage_edit_plus import calculate_dimensions
from PIL import Image
from support import scenes, stand_in, tiny_editors
from support.scenes import item

from crossworld.errors import ModelError
from crossworld.flows.build import preflight
from crossworld.gen.editors import kind_of
from crossworld.gen.editors.base import Job
from crossworld.gen.editors.diffusion import scaled_to_area
from crossworld.imaging.geometry import Box, Size
from crossworld.imaging.photos import Photo
from crossworld.models.finding import resolve
from crossworld.reasons import Stop
from crossworld.records import Plan
from crossworld.release.validate import validate
from crossworld.settings import ModelSettings


def jobs(folder, windows):
    plans = (Plan(target="x", instruction=f"Paint it {name}", category="color") for name in [*scenes.RGB] * 9)
    return [
        Job(Photo.at(folder / scenes.save(scenes.scene(n, size=(640, 576)), folder / f"{n}.png")), window, plan, seed=n)
        for n, (window, plan) in enumerate(zip(windows, plans, strict=False))
    ]


def edit(model, work):
    return list(kind_of(model).open(model).edit_batch(work))


def test_the_diffusion_path_runs_through_the_whole_flow(build, ledger, server, tiny, tmp_path):
    """Random weights repaint everything, which the gates refuse unless the plan is for the whole scene."""

    def behave(request):
        if "You plan" in request.text:
            return stand_in.plan(
                request, box=(0, 0, 1000, 1000) if "number 2" in request.text else (400, 400, 600, 600)
            )
        reply = stand_in.sensible(request)
        is_photo = np.abs(request.pictures[-1][48, 64] - np.array(scenes.RGB["red"])).max() < 20
        return reply if "red" not in request.options else {"red" if is_photo else "blue": 0.97}

    server.behave = behave
    build([item(tmp_path, n, size=(640, 480)) for n in (1, 2)], editor=tiny("klein").settings.model_dump())
    local, scene_wide = ledger().values()
    assert local["reason"] == "too_much_changed"
    first, _, last = (attempt["window"] for attempt in local["attempts"])
    assert first != last == [0, 0, 640, 480]
    assert len({attempt["edit"] for attempt in local["attempts"]}) == 3
    assert scene_wide["outcome"] == "kept"
    assert validate(tmp_path / "run") == []


def test_qwen_image_edit_works_at_the_megapixel_it_insists_on(tiny, tmp_path):
    [edited] = edit(tiny("qwen_image_edit", options={"num_inference_steps": 2}), jobs(tmp_path, [Box(0, 0, 640, 512)]))
    assert edited.shape == (928, 1152, 3)


def test_qwen_scales_no_picture_again_which_would_zoom_the_edit():
    for width in range(128, 1025, 56):
        for height in range(128, 1025, 56):
            size = scaled_to_area(Size(width, height), 1024**2)
            assert size == calculate_dimensions(1024**2, size.width / size.height)[:2]


def saved(name, folder, **options):
    tiny_editors.build(name).save_pretrained(folder / name)
    settings = ModelSettings(model=str(folder / name), dtype="float32", options={"num_inference_steps": 2} | options)
    return resolve("editor", settings)


def calls_to(name, monkeypatch):
    """The arguments of each call of a pipeline, which still runs."""
    calls, run = [], getattr(diffusers, name).__call__

    @wraps(run)
    def record(pipeline, **arguments):
        call = inspect.signature(run).bind(pipeline, **arguments)
        call.apply_defaults()
        calls.append(call.arguments)
        return run(pipeline, **arguments)

    monkeypatch.setattr(getattr(diffusers, name), "__call__", record)
    return calls


PLAN = Plan(
    target="blue",
    instruction="Paint it blue",
    description="a blue disc",
    category="color",
    region=Box(400, 164, 500, 264),
)


@pytest.mark.parametrize(
    ("name", "options", "takes_mask", "inpaints"),
    [
        ("FluxKontextPipeline", {}, False, False),
        ("StableDiffusionInstructPix2PixPipeline", {}, False, False),
        ("FluxKontextInpaintPipeline", {"max_area": 512**2}, True, False),
        ("Flux2KleinInpaintPipeline", {}, True, False),
        ("QwenImageEditInpaintPipeline", {"true_cfg_scale": 1}, True, False),
        ("FluxFillPipeline", {}, True, True),
        ("FluxInpaintPipeline", {}, True, True),
        ("StableDiffusionInpaintPipeline", {}, True, True),
    ],
)
def test_a_pipeline_gets_what_it_needs_and_keeps_the_size(tmp_path, monkeypatch, name, options, takes_mask, inpaints):
    model, calls = saved(name, tmp_path, **options), calls_to(name, monkeypatch)
    [job] = jobs(tmp_path, [Box(0, 64, 640, 416)])
    job = replace(job, plan=PLAN)
    [edited], [call] = edit(model, [job]), calls
    assert edited.shape == np.shape(call["image"])
    assert call["prompt"] == ("a blue disc" if inpaints else job.prompt)
    assert kind_of(model).inpaints == inpaints and ("mask_image" in call) == takes_mask
    if takes_mask:
        mask = np.array(call["mask_image"].resize(job.window.size))
        assert mask[100:200, 400:500].min() == 255 and mask[:, :320].max() == 0
        assert call["strength"] == 1


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("StableDiffusionImg2ImgPipeline", "would read an instruction as one"),
        ("FluxImg2ImgPipeline", "would read an instruction as one"),
        ("FluxPipeline", "takes no `image`"),
        ("StableDiffusionControlNetPipeline", "for another use"),
        ("StableDiffusionControlNetInpaintPipeline", "for another use"),
        ("StableDiffusionUpscalePipeline", "for another use"),
        ("UnheardOfPipeline", "has no UnheardOfPipeline"),
    ],
)
def test_a_pipeline_that_cannot_edit_is_refused_with_no_weights_at_hand(tmp_path, name, problem):
    (tmp_path / "model_index.json").write_text(json.dumps({"_class_name": name}))
    with pytest.raises(ModelError, match=problem):
        edit(resolve("editor", ModelSettings(model=str(tmp_path))), [])


def test_an_option_that_the_pipeline_does_not_take_is_refused(tiny):
    with pytest.raises(ModelError, match="takes no `stpes`"):
        edit(tiny("klein", options={"stpes": 8}), [])
    with pytest.raises(ModelError, match="`width` is set for each edit"):
        edit(tiny("qwen_image_edit", options={"width": 512}), [])


def test_nan_from_an_editor_is_rejected(tiny, tmp_path):
    model = tiny("klein", dtype="bfloat16")
    editor = kind_of(model).open(model)
    editor.pipeline.transformer.proj_out.weight.data.fill_(float("nan"))
    [result] = editor.edit_batch(jobs(tmp_path, [Box(0, 0, 512, 64)]))
    assert result.reason == "blank_edit"


WINDOWS = [Box(0, 0, 512, 128), Box(64, 300, 576, 428), Box(128, 64, 640, 192), Box(0, 0, 128, 576)]


def stock(model, work):
    pipeline = diffusers.Flux2KleinPipeline.from_pretrained(model.settings.model)
    for job in work:
        picture, noise = Image.fromarray(job.picture()), torch.Generator().manual_seed(job.seed)
        yield np.array(pipeline(picture, job.prompt, num_inference_steps=4, generator=noise).images[0])


def largest_difference(ones, others):
    return max(np.abs(one.astype(int) - other).max() for one, other in zip(ones, others, strict=True))


def test_the_tuned_editor_equals_the_stock_pipeline_whatever_the_batch(tiny, tmp_path):
    work = jobs(tmp_path, WINDOWS)
    expected = list(stock(tiny("klein"), work))
    for size in (1, 4):
        assert largest_difference(edit(tiny("klein", batch_size=size), work), expected) <= 1
    # The comparison would notice another photo, prompt or seed.
    for change in ({"photo": work[1].photo}, {"plan": work[1].plan}, {"seed": 9}):
        assert largest_difference(edit(tiny("klein"), [replace(work[0], **change)]), expected[:1]) > 1


def test_the_compiled_editor_equals_it_too_and_no_window_size_compiles_again(tiny, tmp_path, monkeypatch):
    # Tracing decides what is compiled again, and takes a fraction of the time that building CPU kernels would.
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend="eager"))
    model = tiny("klein", batch_size=4, compile=True)
    work = jobs(tmp_path, [Box(0, 0, 576, 576)] * 3 + [Box(0, 0, 640, 544), Box(0, 0, 640, 576)])
    editor = kind_of(model).open(model)
    with torch.compiler.set_stance("fail_on_recompile"):
        edited = list(editor.edit_batch(work))
    assert [result for result in edited if isinstance(result, Stop)] == []
    assert largest_difference(edited, stock(model, work)) <= 1


def test_fp8_is_off_by_default_and_refused_without_its_hardware(tiny):
    assert tiny("klein").identity != tiny("klein", fp8=True).identity
    if not torch.cuda.is_available():
        with pytest.raises(ModelError, match="`fp8` needs a GPU"):
            edit(tiny("klein", fp8=True), [])


def test_only_long_jobs_on_a_gpu_compile(build, tmp_path, monkeypatch):
    seen = []
    monkeypatch.setattr("crossworld.flows.executors.in_process.gpu_count", lambda: 1)
    monkeypatch.setattr(preflight, "LONG_JOB", 3)
    monkeypatch.setattr(preflight.Trials, "try_models", lambda it, _: seen.append(it.models.editor.settings.compile))
    rows = [item(tmp_path, n, answer="green") for n in range(3)]
    for flags in ({"limit": 2}, {"pairs": 1}, {}):
        build(rows, **flags)
    assert seen == [False, False, True]
