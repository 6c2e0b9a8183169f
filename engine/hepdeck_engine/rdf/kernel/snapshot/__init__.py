"""The kernel's part in a Snapshot: reads the call, and joins the chunks' output."""
