"""Model folders of format 1, as format 2 has them. Only `model.json` differs: the arrays keep their names."""

from typing import Any

Json = dict[str, Any]

# Tells the thresholds that 0.1.0 copied into each home with CAM++ from those that a user fitted.
SHIPPED_CAMPPLUS_OFFSET = -3.3022294322397423
BUILTIN_ROOM_SECONDS = 3600.0
# Fitted as ours are, to the scores of 0.1.0's built-in model. A cohort inflates scores where people are recorded alike.
HOME_SIZES = [1, 2, 4, 12]
LIFTS = [[0.0, 0.0], [0.46, 0.64], [0.8, 0.61], [1.29, 0.19]]
COHORT_LEVELS = [[-7.0, 9.19], [-6.32, 7.74], [-6.13, 6.74], [-4.76, 5.67]]
# Lines through format 1's own level, half the square of the deviate, at the guest rates 0.03 and 0.002.
OWN_LEVELS = [(-2.71, 2.38), (-3.35, 2.63), (-3.99, 2.86), (-5.03, 3.2)]
RENAMED = {
    "Extractor": "extractor",
    "Network": "network",
    "OverlapDetector": "overlap-detector",
    "RoomEstimator": "room-estimator",
}


def _only(content: Json, keys: str) -> list[Any]:
    """The values of `keys`. A key that is dropped here could not be refused later."""
    if unknown := sorted(content.keys() - {"type", *keys.split()}):
        raise ValueError(f"unknown key {unknown[0]!r}")
    return [content[key] for key in keys.split()]


def _as_norm(comparer: Json) -> Json:
    nap = {key: value for key, value in comparer.items() if key != "cohort"}
    return {"type": "as-norm", "backend": nap | {"type": "nap"}, "cohort": comparer["cohort"]}


def _pretrained(weights: Json, *, fitted: bool) -> Json:
    loader, source, hyperparameters, arrays = _only(weights, "loader source hyperparameters arrays")
    if loader == "onnx":
        return {"type": "onnx", "source": source, "network": arrays["onnx"], "int16_scale": fitted}
    return {"type": loader, "source": source, "hyperparameters": hyperparameters, "tensors": arrays}


def _vectors(embedder: Json, backend: Json, room_seconds: float = 0.0) -> Json:
    return {"type": "vectors", "embedder": embedder, "backend": backend, "room_seconds": room_seconds}


def _condition(old: Json) -> Json:
    return old | {"systems": {kind: own | {"system": _system(own["system"])} for kind, own in old["systems"].items()}}


def _system(old: Json) -> Json:
    match old["type"]:
        case "GmmSystem":
            return old | {"type": "gmm-ubm"}
        case "MultiConditionSystem":
            return old | {"type": "multi-condition", "conditions": list(map(_condition, old["conditions"]))}
        case "IvectorSystem":
            embedder = {key: value for key, value in old.items() if key != "backend"}
            return _vectors(embedder | {"type": "ivector"}, old["backend"] | {"type": "plda"})
        case "BuiltinSystem":
            ubm, network, comparers = _only(old, "ubm network comparers")
            parts = [{"type": "supervector", "ubm": ubm}, {"type": "tdnn", "network": network}]
            backends = dict(zip(("supervector", "network"), map(_as_norm, comparers), strict=True))
            fused = {"type": "fused", "parts": backends}
            return _vectors({"type": "concatenated", "parts": parts}, fused, BUILTIN_ROOM_SECONDS)
        case "NeuralSystem":
            weights, _, plda, comparer, _ = _only(old, "weights probe backend comparer sets_own_threshold")
            backend = plda | {"type": "plda"} if plda else _as_norm(comparer) if comparer else {"type": "cosine"}
            return _vectors(_pretrained(weights, fitted=True), backend)
    raise ValueError(f"unknown type {old['type']!r}")


def _guest_threshold(system: Json, margin: float) -> Json:
    cohort = bool(system.get("comparer") or system.get("comparers"))
    levels = COHORT_LEVELS if cohort else [[intercept + margin, slope] for intercept, slope in OWN_LEVELS]
    return {"sizes": HOME_SIZES, "lifts": LIFTS, "levels": levels, "only_raises": not cohort}


def _model(old: Json) -> tuple[str, Json]:
    keys = "system bank fusion thresholds calibration guest_margin overlap room_estimator note"
    system, bank, fusion, thresholds, calibration, margin, overlap, estimator, _ = _only(old, keys)
    if system.get("sets_own_threshold") or (calibration and calibration["offset"] == SHIPPED_CAMPPLUS_OFFSET):
        # Nothing but the network was the user's, so the rest comes from the release that opens it.
        return "pretrained", {"embedder": _pretrained(system["weights"], fitted=False), "probe": None}
    return "model", {
        "system": _system(system),
        "bank": bank,
        "fusion": fusion,
        "thresholds": {key: value for key, value in thresholds.items() if key != "raised"},
        "calibration": calibration,
        "guest_threshold": _guest_threshold(system, margin) if calibration else None,
        "overlap": overlap,
        "room_estimator": estimator,
        "self_scaled": False,
    }


def from_format_1(kind: str, content: Json) -> tuple[str, Json]:
    """The kind and content of format 2. Raises KeyError or ValueError for what format 1 never held."""
    if kind == "Model":
        return _model(content)
    if kind in RENAMED:
        return RENAMED[kind], content
    system = _system(content | {"type": kind})
    return system.pop("type"), system
