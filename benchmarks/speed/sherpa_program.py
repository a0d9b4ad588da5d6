"""sherpa-onnx's speaker diarisation as a whole process, with its default settings, on one thread.

Usage: sherpa_program.py SEGMENTATION.onnx EMBEDDING.onnx AUDIO TALKERS. It prints turns as our answers.
"""

import json
import sys

import sherpa_onnx as sherpa
import soundfile

segmentation, embedding, audio, talkers = sys.argv[1:]
pyannote = sherpa.OfflineSpeakerSegmentationPyannoteModelConfig(model=segmentation)
settings = sherpa.OfflineSpeakerDiarizationConfig(
    segmentation=sherpa.OfflineSpeakerSegmentationModelConfig(pyannote=pyannote),
    embedding=sherpa.SpeakerEmbeddingExtractorConfig(model=embedding),
    clustering=sherpa.FastClusteringConfig(num_clusters=int(talkers)),
)
samples, _ = soundfile.read(audio, dtype="float32")
for turn in sherpa.OfflineSpeakerDiarization(settings).process(samples).sort_by_start_time():
    answer = {"start": turn.start, "end": turn.end, "decision": "unknown", "speaker": None, "voice": turn.speaker + 1}
    print(json.dumps(answer))
