"""Corpora and Kaldi's files: tables, data directories, archives, trials, conf files, and the audio behind them."""
