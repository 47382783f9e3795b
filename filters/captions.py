"""Captions, where there is no judge to see them: small verifiers take a written answer for the thing itself."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from crossworld.filters.asking import Asked, ask
from crossworld.filters.base import Candidate, Filter, Verdict
from crossworld.filters.detail import viewport_of
from crossworld.models.model import Model
from crossworld.models.vlm import YES_NO, Question
from crossworld.parts.tools import Tools
from crossworld.reasons import Reason, Stop
from crossworld.records import Belief

_QUESTION = {"text": Question("Is there any text in the picture?", YES_NO)}


@dataclass
class NoCaption(Filter):
    """Rejects an edit that makes text in the picture far likelier. Many photos hold some text already."""

    verifiers: Sequence[Model]
    max_odds: float
    spares_recolouring: bool  # our own recolouring cannot write

    def check_batch(self, pairs: Sequence[Candidate], tools: Tools) -> list[Verdict]:
        verdicts = [Verdict() for _ in pairs]
        suspects = [
            (pair, verdict)
            for pair, verdict in zip(pairs, verdicts, strict=True)
            if not (self.spares_recolouring and pair.case.plan.recolouring)
        ]
        asked = [
            Asked(pair.case, (world,), _QUESTION, viewport_of(pair.case))
            for pair, _ in suspects
            for world in (pair.image_a, pair.image_b)
        ]
        for verifier in self.verifiers:
            beliefs = ask(verifier, asked, tools, "captions")
            for (_, verdict), on_a, on_b in zip(suspects, beliefs[::2], beliefs[1::2], strict=True):
                if isinstance(on_a, Stop):
                    verdict.stop = on_a
                elif isinstance(on_b, Stop):
                    verdict.stop = on_b
                else:
                    verdict.on_a[verifier.name], verdict.on_b[verifier.name] = on_a, on_b
        for _, verdict in suspects:
            verdict.stop = verdict.stop or self._judge(verdict)
        return verdicts

    def _judge(self, seen: Verdict) -> Stop | None:
        rises = [_log_odds(seen.on_b[name]["text"]) - _log_odds(seen.on_a[name]["text"]) for name in seen.on_a]
        factor = math.exp(fmean(rises))
        if factor > self.max_odds:
            return Stop(reason=Reason.CAPTION, detail=f"the odds of text rose {factor:.0f}-fold")
        return None


def _log_odds(belief: Belief) -> float:
    return math.log((belief.chances["yes"] + 1e-3) / (belief.chances["no"] + 1e-3))
