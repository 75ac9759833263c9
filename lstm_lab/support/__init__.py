"""What every part needs: checks of settings, messages, progress bars and atomic writes."""
