"""The models, all behind the one contract in `contract`."""
