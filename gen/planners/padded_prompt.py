"""How versions before 0.7.0 asked for the reply. A plan is stored under its prompt, so their photos still get this."""

PADDED_REPLY = """\
Reply with one line of JSON and nothing else:
{{"target": "...", "kind": "...", "edit": "...", "bbox_2d": [[x0, y0, x1, y1]], "category": "..."{more}}}
target: the option's letter.
{edit_fields}
category: the skill that the question tests, whatever the edit.
- "count": how many things there are. Reading a number on a sign or a shirt is no count.
- "color": what colour a thing has.
- "shape": what outline or form a thing has.
- "presence/absence": whether a thing is there, or which thing is.
- "spatial relation": where a thing is or which way it faces.
- "common-sense/knowledge": all else: reading, purpose, activity, state, time or place.
If the photo does not show the answer, or no such edit exists, give "{decline}" as the target and say why in edit."""
