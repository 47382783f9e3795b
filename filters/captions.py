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
from crossworld.records import Belief, Case

_QUESTION = {"text": Question("Is there any text in the picture?", YES_NO)}


@dataclass
class NoCaption(Filter):
    """Rejects an edit that makes text in the picture far likelier. Many photos hold some text already."""

    verifiers: Sequence[Model]
    max_odds: float
    spares_recolouring: bool  # our own recolouring cannot write

    def questions_for(self, case: Case) -> dict[str, Question]:
        """What it needs to know of each world. The flip asks this too, while a verifier has the picture before it."""
        return {} if self.spares_recolouring and case.plan.recolouring else _QUESTION

    def check_batch(self, pairs: Sequence[Candidate], tools: Tools) -> list[Verdict]:
        verdicts = [Verdict() for _ in pairs]
        suspects = [one for one in zip(pairs, verdicts, strict=True) if self.questions_for(one[0].case)]
        for verifier in self.verifiers:
            unasked = []
            for pair, verdict in suspects:
                worlds = (
                    (pair.image_a, pair.case.scores, verdict.on_a),
                    (pair.image_b, pair.case.attempt.scores, verdict.on_b),
                )
                for world, known, found in worlds:
                    if belief := known.get(verifier.name, {}).get("text"):
                        found[verifier.name] = {"text": belief}
                    else:
                        unasked.append((Asked(pair.case, (world,), _QUESTION, viewport_of(pair.case)), verdict, found))
            replies = ask(verifier, [asked for asked, _, _ in unasked], tools, "captions")
            for (_, verdict, found), beliefs in zip(unasked, replies, strict=True):
                if isinstance(beliefs, Stop):
                    verdict.stop = verdict.stop or beliefs
                else:
                    found[verifier.name] = beliefs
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
