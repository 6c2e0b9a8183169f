"""How the app directs its agents. The app itself touches no cache and no origin."""
