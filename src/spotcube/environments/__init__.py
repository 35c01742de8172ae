"""The pinned conda environments that the VAE and the packaged methods run in."""
