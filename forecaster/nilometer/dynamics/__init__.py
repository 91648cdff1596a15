"""What a series says about its own dynamics. Every method takes one array in which NaN is a gap."""
