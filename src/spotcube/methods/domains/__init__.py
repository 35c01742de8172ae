"""Methods that divide a slide into spatial domains."""
