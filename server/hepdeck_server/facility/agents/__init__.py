"""The app's side of its agents. The app itself touches no cache and no origin."""
