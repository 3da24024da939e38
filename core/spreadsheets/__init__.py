"""Tables as people type them and spreadsheets save them."""
