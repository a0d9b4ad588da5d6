"""Kaldi's side of against_kaldi.py: our models in its formats, and its shell pipelines."""

import numpy as np

MFCC = "compute-mfcc-feats --dither=0"
DELTAS_AND_CMN = "add-deltas --delta-window=2 ark:- ark:- | apply-cmvn-sliding --norm-vars=false --center=true ark:-"
SELECTED = 30  # Gaussians a frame, as in Kaldi's train_diag_ubm.sh


def _text(array):
    return "[\n" + "\n".join(" ".join(f"{value:.9g}" for value in row) for row in np.atleast_2d(array)) + " ]\n"


def _vector(array):
    return _text(array).replace("\n", " ")


def gmm_text(weights, means, variances):
    return (
        f"<DiagGMM> <WEIGHTS> {_vector(weights)} <MEANS_INVVARS> {_text(means / variances)}"
        f"<INV_VARS> {_text(1 / variances)}</DiagGMM>\n"
    )


def plda_text(plda):
    return f"<Plda> {_vector(plda.mean)} {_text(plda.transform.T)} {_vector(plda.between)} </Plda>\n"


def selection(model, feats, count=SELECTED, to="-"):
    return f"gmm-gselect --n={count} {model} {feats} ark:{to}"


def accumulation(model, feats, selected, sums, flags="mvw"):
    return f"gmm-global-acc-stats --update-flags={flags} --gselect=ark,s,cs:{selected} {model} {feats} {sums}"


def posteriors(model, feats):
    """With the pruning of Kaldi's speaker recipes."""
    return f"gmm-global-get-post --n=20 --min-post=0.025 {model} {feats}"
