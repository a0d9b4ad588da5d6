"""What a study reads and delivers: label files, named transcripts and talk time."""
