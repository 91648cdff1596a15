"""The daemon's work: read, compute, commit, deliver. Each cycle derives what is due from the state and the clock."""
