"""What opens in a browser: the reports, and the label editor with its local server."""
