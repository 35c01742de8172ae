"""Users' files in, one checked AnnData out; and our own outputs."""
