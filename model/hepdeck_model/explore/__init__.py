"""The shapes of live cuts and of the cut flow."""
