"""What every other folder uses: errors, progress, hashing and lazy imports."""
