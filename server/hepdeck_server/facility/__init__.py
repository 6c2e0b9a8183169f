"""The facility web app. It never imports ROOT."""
