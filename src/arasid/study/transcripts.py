"""A speech recogniser's transcript, given back as it came but with the talkers' names."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import inf
from pathlib import Path
from statistics import median

from arasid.errors import require
from arasid.formats.labels import Label
from arasid.formats.subtitles import Subtitles
from arasid.formats.whisper_json import Fields, Times, WhisperJson, is_json
from arasid.study.named_cues import named_cues
from arasid.study.talkers import LONGEST_WORD_S, Talkers

Transcript = WhisperJson | Subtitles

DISORDER_S = 2  # recognisers' passages are out of order by less than this
WINDOW_S = 30  # what Whisper hears at once
STEREO_SIDES = ("0", "1", "?")  # whisper.cpp's --diarize writes these as `speaker`


@dataclass(frozen=True)
class NamedTranscript:
    text: str
    warnings: tuple[str, ...]


def _check_order(passages: Sequence[tuple[Times, str]]) -> None:
    """Times that begin again, as in a transcript that was made in pieces, would take other moments' names."""
    last_start, last_end = -inf, -inf
    for (start, end), place in passages:
        same_window = max(end, last_end) <= WINDOW_S + 1 and min(end, last_end) - start > WINDOW_S / 2
        was, now = (start, end) if end < start - DISORDER_S else (last_end, start)
        require(
            start >= last_start - DISORDER_S and end >= start - DISORDER_S and not same_window,
            f"{place}: the times go backwards, from {was:g} s to {now:g} s; "
            "they must be in order, and count from the start of the recording",
        )
        last_start, last_end = max(start, last_start), end


def read_transcript(path: Path) -> Transcript:
    """Checks all of it, so that a bad transcript is refused before any audio is heard."""
    text = path.read_text(encoding="utf-8-sig", errors="surrogateescape")
    not_text = "\0" if is_json(text) else "[\0\udc80-\udcff]"  # whisper.cpp's JSON may hold halves of characters
    require(not re.search(not_text, text), f"{path} is not UTF-8 text; save it as UTF-8")
    if is_json(text):
        whisper = WhisperJson(text, path)
        loose = [(word.times, f"{path}: word {number}") for number, word in enumerate(whisper.loose_words, 1)]
        _check_order([(passage.times, passage.place) for passage in whisper.passages] or loose)
        return whisper
    subtitles = Subtitles(text, path)
    _check_order([((cue.start, cue.end), cue.place) for cue in subtitles.cues])
    return subtitles


def _named_json(whisper: WhisperJson, talkers: Talkers) -> str:
    def is_typed(fields: Fields) -> bool:
        old = fields.get("speaker")
        return isinstance(old, str) and old.strip() not in ("", *STEREO_SIDES) and not talkers.replaces(old)

    # Transformers and whisper.cpp can give each word as a passage.
    by_word = median([end - start for _, (start, end), _, _ in whisper.passages] or [0]) < LONGEST_WORD_S
    for passage in whisper.passages:
        if is_typed(passage.fields):
            talkers.typed += 1
        elif words := [word.times for word in passage.words] or [passage.times] * by_word:
            passage.fields["speaker"] = talkers.of_passage([own for own in words if not talkers.is_stretched(own)])
        else:
            passage.fields["speaker"] = talkers.of_passage([passage.times])
    for word in [*(word for passage in whisper.passages for word in passage.words), *whisper.loose_words]:
        if not is_typed(word.fields):
            word.fields["speaker"] = talkers.of_word(word.times)
    return whisper.text()


def with_names(transcript: Transcript, spans: Iterable[Label], members: Iterable[str] = ()) -> NamedTranscript:
    """Each word, or each passage whose words have no times, goes to whoever speaks longest in it.

    Where the transcript already has one of `members`' names, that is replaced too.
    """
    talkers = Talkers(spans, members)
    if isinstance(transcript, WhisperJson):
        text = _named_json(transcript, talkers)
    else:
        text = transcript.with_texts(named_cues(transcript, talkers))
    warnings = []
    if talkers.silent:
        warnings.append(f"passages in which nobody was heard, and which got no name: {talkers.silent}")
    if talkers.shared:
        warnings.append(
            f"passages that hold several voices, and were given to the longest: {talkers.shared}; "
            "a JSON transcript with word times is named word by word"
        )
    if talkers.typed:
        warnings.append(f"passages that keep the name that they had, which is no member's: {talkers.typed}")
    return NamedTranscript(text, tuple(warnings))
