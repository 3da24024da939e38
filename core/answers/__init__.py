"""What a person has said about a pile: the file beside the model, and what it adds up to."""
