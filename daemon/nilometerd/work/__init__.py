"""The daemon's work. Each cycle derives what is due from the state and the clock, and does it."""
