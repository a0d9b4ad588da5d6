"""Everything that decides how samples become frames. The defaults are ARASID's."""

from dataclasses import dataclass, replace
from typing import Literal

from arasid.errors import require
from arasid.storage.names import stored


@stored(
    "front-end",
    "sample_frequency band_pass band_pass_low band_pass_high noise_reduction noise_reduction_db noise_fingerprint "
    "energy_gate energy_gate_db ltsd level style window_type frame_length frame_shift preemphasis_coefficient "
    "num_mel_bins low_freq high_freq num_ceps cepstral_lifter use_energy delta_order cmn warp warp_window",
)
@dataclass(frozen=True)
class FrontEnd:
    sample_frequency: int = 16_000

    band_pass: bool = True
    band_pass_low: float = 100
    band_pass_high: float = 3500
    noise_reduction: bool = True
    noise_reduction_db: float = 12
    noise_fingerprint: tuple[float, ...] = ()
    """Power in each bin of the noise gate, in dB. Empty: found in each recording's own pauses."""
    energy_gate: bool = True
    energy_gate_db: float = 40
    """Frames this far below the recording's loud ones are dropped."""
    ltsd: bool = True
    level: Literal["peak", "p56", "none"] = "peak"

    style: Literal["htk", "kaldi"] = "htk"
    """htk: magnitude spectrum, filter outputs floored at 1. kaldi: DC removed, power spectrum."""
    window_type: Literal["hamming", "povey"] = "hamming"
    frame_length: float = 25
    frame_shift: float = 10
    preemphasis_coefficient: float = 0.97
    num_mel_bins: int = 20
    low_freq: float = 100
    high_freq: float = 3500
    """Zero or less counts down from half the rate, as in Kaldi."""
    num_ceps: int = 13
    """Zero keeps the log filter outputs."""
    cepstral_lifter: float = 22
    use_energy: bool = False

    delta_order: int = 2
    cmn: bool = True
    warp: bool = True
    warp_window: int = 301

    def __post_init__(self) -> None:
        nyquist = self.sample_frequency / 2
        require(4000 <= self.sample_frequency <= 48_000, "sample-frequency must be 4000 to 48000")
        require(0 <= self.low_freq < self.top_frequency <= nyquist, f"need 0 <= low-freq < high-freq <= {nyquist:g}")
        require(
            not self.band_pass or 0 < self.band_pass_low < self.band_pass_high < nyquist,
            f"need 0 < band-pass-low < band-pass-high < {nyquist:g}",
        )
        require(1 <= self.frame_shift <= self.frame_length <= 200, "need 1 <= frame-shift <= frame-length <= 200 ms")
        require(3 <= self.num_mel_bins <= 256, "num-mel-bins must be 3 to 256")
        require(0 <= self.num_ceps <= self.num_mel_bins, "num-ceps must be 0 to num-mel-bins")
        require(0 <= self.preemphasis_coefficient <= 1, "preemphasis-coefficient must be 0 to 1")
        require(0 <= self.delta_order <= 2, "delta-order must be 0, 1 or 2")
        require(self.warp_window % 2 and 3 <= self.warp_window <= 9999, "warp-window must be odd, 3 to 9999")
        require(self.noise_reduction_db >= 0 and self.energy_gate_db > 0, "levels in dB must be positive")
        require(self.cepstral_lifter >= 0, "cepstral-lifter must be 0 or more")

    @property
    def top_frequency(self) -> float:
        return self.high_freq if self.high_freq > 0 else self.sample_frequency / 2 + self.high_freq

    @property
    def window_samples(self) -> int:
        return int(self.sample_frequency * self.frame_length / 1000)

    @property
    def hop_samples(self) -> int:
        return int(self.sample_frequency * self.frame_shift / 1000)

    @property
    def fft_size(self) -> int:
        return 1 << (self.window_samples - 1).bit_length()

    @property
    def frame_seconds(self) -> float:
        return self.frame_shift / 1000

    def static_part(self) -> "FrontEnd":
        """These settings less the steps after `feats.scp`: front ends that agree here share archives."""
        return replace(self, delta_order=0, cmn=False, warp=False, warp_window=FrontEnd.warp_window)


KALDI_MFCC = FrontEnd(
    band_pass=False,
    noise_reduction=False,
    level="none",
    style="kaldi",
    window_type="povey",
    num_mel_bins=23,
    low_freq=20,
    high_freq=0,
    use_energy=True,
    warp=False,
)
"""`compute-mfcc-feats --dither=0`, then deltas and CMN."""
