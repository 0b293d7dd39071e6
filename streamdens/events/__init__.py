"""From dicts and frames to checked numeric rows. Every check of the input is here."""
