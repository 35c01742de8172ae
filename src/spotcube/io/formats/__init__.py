"""One reader per kind of file. Each describes what it finds as a `Source`, and judges none of it."""
