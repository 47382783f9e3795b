"""Vision-language models: in this process through transformers, or behind an OpenAI-compatible server."""

from crossworld.models import Model
from crossworld.vlm.base import YES_NO, Prompt, Question, Quiz, Vlm

__all__ = ["YES_NO", "Prompt", "Question", "Quiz", "Vlm", "open_vlm"]


def open_vlm(model: Model) -> Vlm:
    """Call this only when there is work for the model: a back end imports torch or the openai client."""
    if model.is_served:
        from crossworld.vlm.served import ServedVlm

        return ServedVlm(model)
    if model.architecture == "blip":
        from crossworld.vlm.blip import BlipVlm

        return BlipVlm(model)
    from crossworld.vlm.chat import ChatVlm

    return ChatVlm(model)
