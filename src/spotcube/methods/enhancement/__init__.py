"""Methods that resolve each spot into smaller ones."""
