"""`arasid enroll` from end to end: choosing the speech, storing it, and advice where it is several people's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from arasid.home.cache import ModelCache
from arasid.home.enrolment.adding import Enrolled, OnSeveralVoices, add_person, check_name, check_spelling
from arasid.home.enrolment.chosen_speech import chosen_speech
from arasid.home.enrolment.one_voice import SeveralVoicesError
from arasid.home.models import HomeModels, ModelRequest
from arasid.home.sources import Source, SourceAudio
from arasid.home.store.folder import Store
from arasid.home.store.manifest import Origin
from arasid.home.store.reading import LostTakeError
from arasid.home.voices import FoundVoices, advice


@dataclass(frozen=True)
class EnrolOptions:
    """As `Home.enroll` describes them."""

    preset: str | None
    model: str | Path | None
    start_over: bool
    rate: int
    voice: int | Sequence[int] | None
    speakers: int | None
    labels: str | Path | None
    force: bool

    @property
    def origin(self) -> Origin:
        return "conversation" if self.labels or self.voice is not None else "close"

    @property
    def several(self) -> OnSeveralVoices:
        return "keep all" if self.force else "refuse" if self.voice is None else "keep the longest"


def _store(
    store: Store,
    models: HomeModels,
    request: ModelRequest,
    name: str,
    recordings: Sequence[SourceAudio],
    options: EnrolOptions,
) -> Enrolled:
    while True:
        with request.changing() as (manifest, shortfalls):
            cache = ModelCache(store, models.open(manifest))
            try:
                enrolled = add_person(
                    store,
                    cache,
                    manifest,
                    name,
                    recordings,
                    origin=options.origin,
                    start_over=options.start_over,
                    several=options.several,
                )
                return replace(enrolled, warnings=(*shortfalls, *enrolled.warnings))
            except LostTakeError:  # earlier takes are checked only as they are read
                if store.usable().entries == manifest.entries:
                    raise


def enroll(store: Store, models: HomeModels, name: str, sources: Sequence[Source], options: EnrolOptions) -> Enrolled:
    """`name` is a `clean_name`."""
    check_name(name)
    members, rate, labels = [person.name for person in store.read().members], options.rate, options.labels
    if not options.force:
        check_spelling(name, members)
    request = ModelRequest(store, models, options.preset, options.model)
    recordings, notes = chosen_speech(
        request,
        name,
        members,
        sources,
        rate,
        voice=options.voice,
        speakers=options.speakers,
        labels=labels,
        renamed=options.force,
    )
    try:
        enrolled = _store(store, models, request, name, recordings, options)
    except SeveralVoicesError as found:
        if labels:
            raise SeveralVoicesError(f"by {name}'s labels, {found}. Check the labels, or add --force") from None
        given = {"--home": store.path, "--preset": options.preset, "--model": options.model}
        voices = FoundVoices.find(request, sources[0], rate) if len(sources) == 1 else None
        raise SeveralVoicesError(advice(str(found), voices, name, given)) from None
    return replace(enrolled, warnings=(*notes, *enrolled.warnings))
