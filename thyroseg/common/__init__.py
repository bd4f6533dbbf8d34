"""What every package needs: errors, atomic writes, progress, threads and the paths."""
