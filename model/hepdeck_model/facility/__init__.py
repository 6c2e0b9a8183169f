"""What the facility app shares with its clients."""
