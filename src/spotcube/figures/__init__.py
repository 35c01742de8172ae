"""What pictures are made of: the style, the one map renderer, and the blocks of a page."""
