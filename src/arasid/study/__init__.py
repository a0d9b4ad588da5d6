"""What a study delivers: named transcripts, talk time, and the erasure of someone who withdraws."""
