"""Live audio as blocks that know when they were heard, and a microphone that delivers them through PortAudio."""

import logging
import queue
import re
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import soxr

from arasid.audio.files import check_format
from arasid.errors import ArasidError, require
from arasid.util.arrays import RATE, Array

log = logging.getLogger(__name__)

BLOCK_S = 0.1
BACKLOG_S = 60
SILENT_DEVICE_S = 3
RETRY_S = 1


@dataclass(frozen=True)
class Block:
    """Float32 samples shaped (samples, channels). A block with none says that the source has gone, for now."""

    samples: Array
    time: float
    """When its first sample was heard, by the wall clock."""
    after_gap: bool = False

    @staticmethod
    def gone(channels: int, time: float) -> "Block":
        return Block(np.zeros((0, channels), np.float32), time, after_gap=True)


def at_package_rate(blocks: Iterable[Block], rate: int, channels: int) -> Iterator[Block]:
    """The same blocks, resampled from `rate`."""
    if rate == RATE:
        yield from blocks
        return
    resampler, after_gap, end = soxr.ResampleStream(rate, RATE, channels, dtype="float32"), False, 0.0
    for block in blocks:
        after_gap |= block.after_gap
        if not len(block.samples):
            yield block
        elif len(samples := resampler.resample_chunk(block.samples)):
            yield Block(samples, block.time, after_gap)
            after_gap, end = False, block.time + len(samples) / RATE
    if len(samples := resampler.resample_chunk(np.zeros((0, channels), np.float32), last=True)):
        yield Block(samples, end)


def _sounddevice() -> Any:
    try:
        import sounddevice
    except OSError:
        raise ArasidError("microphones need PortAudio; on Debian or Ubuntu, `apt install libportaudio2`") from None
    except Exception as error:  # PortAudioError, whose class the failed import took with it
        raise ArasidError(f"cannot start PortAudio ({error}); is the sound server running for this user?") from None
    return sounddevice


def input_devices() -> list[str]:
    return [
        f"{d['index']}: {d['name']} ({d['max_input_channels']} channels)"
        for d in _sounddevice().query_devices()
        if d["max_input_channels"]
    ]


class Microphone:
    """PortAudio's thread only queues blocks, so capture never waits for whoever reads them."""

    def __init__(self, device: str | int | None, channels: int, rate: int | None, backlog_s: float = BACKLOG_S) -> None:
        self._portaudio, self._channels, self._backlog = _sounddevice(), channels, round(backlog_s / BLOCK_S)
        try:
            found = self._portaudio.query_devices(int(device) if str(device).isdecimal() else device, "input")  # type: ignore[arg-type]
        except (ValueError, self._portaudio.PortAudioError) as error:
            raise ArasidError(f"cannot use the microphone ({error}); see `arasid listen --list-devices`") from None
        self._device = self._lasting_name(found["name"]) if str(device).isdecimal() else device
        self._rate = rate or round(found["default_samplerate"])
        check_format(self._rate, channels)
        self.overruns = 0

    def _lasting_name(self, name: str) -> str:
        """A device that is plugged in again may get another number, and so may the ALSA card that ends its name."""
        short = re.sub(r" \(hw:\d+,\d+\)$", "", name)
        try:
            self._portaudio.query_devices(short, "input")
        except ValueError:  # it has a twin
            return name
        return short

    def _connected(self, stop: threading.Event) -> Iterator[Block]:
        blocks: queue.Queue[Block] = queue.Queue(self._backlog)
        lost = [True]

        def capture(samples: Array, frames: int, _: object, status: Any) -> None:
            if not blocks.full():
                blocks.put_nowait(
                    Block(samples.copy(), time.time() - frames / self._rate, lost[0] or status.input_overflow)
                )
                self.overruns += bool(status.input_overflow)
                lost[0] = False
            else:
                self.overruns += not lost[0]
                lost[0] = True

        def raw() -> Iterator[Block]:
            while not stop.is_set():
                yield blocks.get(timeout=SILENT_DEVICE_S)

        stream = self._portaudio.InputStream(
            self._rate, round(BLOCK_S * self._rate), self._device, self._channels, "float32", "high", callback=capture
        )
        try:
            stream.start()
            yield from at_package_rate(raw(), self._rate, self._channels)
        finally:
            stream.close(ignore_errors=True)

    def blocks(self, stop: threading.Event, *, reconnect: bool = True) -> Iterator[Block]:
        """Goes on until `stop`. A device that has worked once is waited for when it goes away."""
        worked = away = False
        while not stop.is_set():
            try:
                for block in self._connected(stop):
                    if away:
                        log.warning("the microphone is back")
                    worked, away = True, False
                    yield block
            except (queue.Empty, ValueError, self._portaudio.PortAudioError) as error:
                require(worked and reconnect, f"cannot use the microphone: {str(error) or 'it gives no audio'}")
                if not away:
                    log.warning("the microphone has gone; waiting for it")
                    yield Block.gone(self._channels, time.time())
                away = True
                stop.wait(RETRY_S)
                # PortAudio lists devices only when it starts, and may fail to start while the sound server is away.
                for restart in (self._portaudio._terminate, self._portaudio._initialize):
                    with suppress(self._portaudio.PortAudioError):
                        restart()
