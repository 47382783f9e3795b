import numpy as np
import pytest
import scenes
import stand_in
from scenes import item

from crossworld.errors import ModelError
from crossworld.gen.editors import kind_of
from crossworld.gen.editors.base import Job
from crossworld.geometry import Box
from crossworld.records import Plan
from crossworld.release.validate import validate


def jobs(folder, windows):
    plans = (Plan(target="x", instruction=f"Paint it {name}", category="color") for name in [*scenes.RGB] * 9)
    return [
        Job(folder / scenes.save(scenes.scene(n, size=(640, 576)), folder / f"{n}.png"), window, plan, seed=n)
        for n, (window, plan) in enumerate(zip(windows, plans, strict=False))
    ]


def edit(model, work):
    return list(kind_of(model).open(model).edit(work))


def test_the_diffusion_path_runs_through_the_whole_flow(build, ledger, server, tiny, tmp_path):
    """Random weights repaint everything, which the gates refuse unless the plan is for the whole scene."""

    def behave(request):
        if "You plan" in request.text:
            return stand_in.plan(
                request, box=(0, 0, 1000, 1000) if "number 2" in request.text else (400, 400, 600, 600)
            )
        reply = stand_in.sensible(request)
        is_photo = np.abs(request.pictures[-1][64, 64] - np.array(scenes.RGB["red"])).max() < 20
        return reply if "red" not in request.options else {"red" if is_photo else "blue": 0.97}

    server.behave = behave
    build([item(tmp_path, n, size=(640, 480)) for n in (1, 2)], editor=tiny("klein").settings.model_dump())
    local, scene_wide = ledger().values()
    assert local["reason"] == "too_much_changed"
    assert [attempt["window"] for attempt in local["attempts"]] == [[64, 0, 576, 480]] * 2 + [[0, 0, 640, 480]]
    assert len({attempt["edit"] for attempt in local["attempts"]}) == 3
    assert scene_wide["outcome"] == "kept"
    assert validate(tmp_path / "run") == []


def test_qwen_image_edit_works_at_the_megapixel_it_insists_on(tiny, tmp_path):
    [edited] = edit(tiny("qwen_image_edit", options={"num_inference_steps": 2}), jobs(tmp_path, [Box(0, 0, 640, 512)]))
    assert edited.shape == (928, 1152, 3)


def test_an_option_that_the_pipeline_does_not_take_is_refused(tiny):
    with pytest.raises(ModelError, match="takes no `stpes`"):
        edit(tiny("klein", options={"stpes": 8}), [])


def test_nan_from_an_editor_is_rejected(tiny, tmp_path):
    model = tiny("klein", dtype="bfloat16")
    editor = kind_of(model).open(model)
    editor.pipeline.transformer.proj_out.weight.data.fill_(float("nan"))
    [result] = editor.edit(jobs(tmp_path, [Box(0, 0, 512, 64)]))
    assert result.reason == "blank_edit"
