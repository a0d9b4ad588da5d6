"""Reads and writes answers, labels, RTTM, transcripts and event logs. It knows no home."""
