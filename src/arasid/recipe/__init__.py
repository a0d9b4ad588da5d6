"""What the recipe needs beyond the maths: Kaldi's files, jobs, and results."""
