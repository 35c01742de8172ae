"""The params: declared once and typed, by the modes and tasks that use them."""
