"""Methods that predict genes which a slide did not measure."""
