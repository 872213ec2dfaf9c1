"""What items taste like, from their reviews: profiles, search by flavour, and a person's taste."""
