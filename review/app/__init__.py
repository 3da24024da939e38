"""The review in a browser. Its page is built from page/ into static/."""
