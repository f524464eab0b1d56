"""The kinds of event, and the recorder that writes them."""
