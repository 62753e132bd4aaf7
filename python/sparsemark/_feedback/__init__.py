"""What a fit tells its user while it runs: notices and progress bars."""
