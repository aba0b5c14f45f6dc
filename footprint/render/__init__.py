"""Terminal text, Markdown, CSV, JSON, charts and HTML. Computes nothing."""
