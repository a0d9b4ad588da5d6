"""Result lines and plots."""
