"""Names in the cues of SRT and WebVTT."""

import html
import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from arasid.formats.subtitles import SRT_TEXT, VOICE_TAG, WORD_TIME, Cue, Subtitles, word_time
from arasid.formats.whisper_json import Times
from arasid.study.talkers import LONGEST_WORD_S, Talkers

TAG = re.compile(r"(<[^<>]*>)")
WORD_MARKUP = re.compile(rf"{WORD_TIME.pattern}|</?c(\.[^<>]*)?>")  # which rolling captions drop from a repeated line
LONGEST_PREFIX = 200
INSTANT_S = 0.1
ROLLING_SHARE = 0.25  # of a file's cues; YouTube's have a half


class Part(NamedTuple):
    """Some of a cue's text, and the name that it is to get."""

    text: str
    name: str | None


def _without_prefix(line: str, talkers: Talkers) -> str:
    """A name may itself hold a bracket, so each one that closes is tried."""
    for close in re.finditer(r"\]:( |$)", line[:LONGEST_PREFIX]) if line.startswith("[") else ():
        if talkers.replaces(line[1 : close.start()]):
            return line[close.end() :]
    return line


def _without_old_names(text: str, talkers: Talkers) -> str:
    in_typed = False

    def kept(tag: re.Match[str]) -> str:
        nonlocal in_typed
        if tag[0] == "</v>":
            keep, in_typed = in_typed, False
            return tag[0] * keep
        name = html.unescape(tag["name"] or "").strip()
        was_in_typed, in_typed = in_typed, bool(name) and not talkers.replaces(name)
        return tag[0] if in_typed else "</v>" * was_in_typed

    bare = (_without_prefix(line, talkers) for line in VOICE_TAG.sub(kept, text).split("\n"))
    # A line that held only a name would now end the cue.
    return "\n".join(line for line in bare if line or "\n\n" in text)


def _repeated_lines(cues: Sequence[Cue]) -> list[int]:
    """For each cue, how many of its first lines only show again the last ones of the cue before."""
    lines = [[WORD_MARKUP.sub("", line).strip() for line in cue.text.split("\n")] if cue.text else [] for cue in cues]
    counts = [0]
    for before, own in pairwise(lines):
        # A cue that adds a line is likelier than one that adds nothing, which is tried last.
        tried = [*range(min(len(before), len(own) - 1), 0, -1), len(own)]
        counts.append(next((count for count in tried if before[-count:] == own[:count]), 0))
    adding = [0 < count < len(own) for count, own in zip(counts, lines, strict=False)]
    if sum(adding) >= ROLLING_SHARE * len(cues):
        return counts
    # Elsewhere, "Yes." after "Yes." is someone's answer.
    return [0] + [
        count * (cue.start - before.end < INSTANT_S and (adds or cue.end - cue.start < INSTANT_S))
        for (before, cue), count, adds in zip(pairwise(cues), counts[1:], adding[1:], strict=True)
    ]


def _as_before(line: str, before: Sequence[Part]) -> list[Part]:
    """A repeated line, with the names of its first showing."""
    parts = [Part(WORD_MARKUP.sub("", text), name) for text, name in before]
    if "".join(part.text for part in parts) == line:
        return parts
    return [Part(line, max(parts, key=lambda part: len(part.text)).name)]


def _by_line(parts: Sequence[Part]) -> list[list[Part]]:
    lines: list[list[Part]] = [[]]
    for text, name in parts:
        first, *rest = text.split("\n")
        lines[-1].append(Part(first, name))
        lines += [[Part(own, name)] for own in rest]
    return lines


def _timed_parts(text: str, times: Times) -> Iterator[tuple[str, Times | None]]:
    """A WebVTT cue, cut at the word times that lie outside other tags. A typed voice is one part, with no times."""
    part, start, now, depth, in_typed = "", times[0], times[0], 0, False
    for token in TAG.split(text):
        now = now if (moment := word_time(token)) is None else moment
        if voice := VOICE_TAG.fullmatch(token):
            closes = voice[0] == "</v>"
            yield part + token * closes, None if in_typed else (start, now if now > start else times[1])
            part, start, in_typed = token * (not closes), now, not closes
        elif moment is not None and depth <= 0 and not in_typed:
            yield part, (start, moment)
            part, start = token, moment
        else:
            part += token
            if moment is None and TAG.fullmatch(token):
                depth += -1 if token.startswith("</") else 1
    yield part, None if in_typed else (start, times[1])


def _vtt_parts(text: str, times: Times, talkers: Talkers) -> list[Part]:
    by_word, has_typed = WORD_TIME.search(text), VOICE_TAG.search(text)
    timed: list[tuple[str, Times | None]] = []
    for part, own in _timed_parts(text, times):
        words = len(TAG.sub("", part).split())
        if own and by_word and words == 1:  # only its start is given, and a pause or another's turn may follow it
            own = own[0], min(own[1], own[0] + LONGEST_WORD_S)
        if part:
            timed.append((part, own if words or not has_typed else None))
    talkers.typed += bool(has_typed)
    main = talkers.of_passage([own for _, own in timed if own])
    return [Part(part, own and (talkers.of(own) or main)) for part, own in timed]


def _written(parts: Sequence[Part], form: str, old: str) -> str:
    """`old` is the cue's text as it came, whose first voice may have had a style."""
    classes = (tag["classes"] or "") if (tag := VOICE_TAG.match(old)) else ""

    def named(name: str | None, text: str) -> str:
        if name and form == "vtt":
            return f"<v{classes} {html.escape(name, quote=False)}>{text}</v>"
        return f"[{name.translate(SRT_TEXT)}]: {text}" if name else text

    return "".join(named(name, "".join(p.text for p in run)) for name, run in groupby(parts, lambda part: part.name))


def _joined(lines: Sequence[list[Part]]) -> list[Part]:
    """A line break lies within a voice only where that voice goes on."""
    parts = list(lines[0])
    for line in lines[1:]:
        parts += [Part("\n", line[0].name if line[0].name == parts[-1].name else None), *line]
    return parts


def named_cues(subtitles: Subtitles, talkers: Talkers) -> Iterator[str]:
    """Each cue's text. A line that rolling captions show again keeps its speaker."""
    cues = [cue._replace(text=_without_old_names(cue.text, talkers)) for cue in subtitles.cues]
    parts: list[Part] = []
    for old, cue, count in zip(subtitles.cues, cues, _repeated_lines(cues), strict=False):
        if not cue.text:
            yield ""
            continue
        lines, times, has_typed = cue.text.split("\n"), (cue.start, cue.end), VOICE_TAG.search(cue.text)
        count = 0 if has_typed else count
        pieces = list(map(_as_before, lines[:count], _by_line(parts)[-count:]))
        if new := "\n".join(lines[count:]):
            if subtitles.format == "vtt":
                pieces.append(_vtt_parts(new, times, talkers))
            else:
                talkers.typed += bool(has_typed)
                pieces.append([Part(new, None if has_typed else talkers.of_passage([times]))])
        parts = _joined(pieces)
        yield _written(parts, subtitles.format, old.text)
