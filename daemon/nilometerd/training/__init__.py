"""Where models are trained. This module imports nothing, as the kernel cache must be set up first."""
