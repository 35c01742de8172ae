"""One reader per kind of file. Each describes what it finds as a `Contents`, and judges none of it."""
