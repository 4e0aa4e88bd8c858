"""The harness's rules for a log's events, each stated once for checking and for mending.

A log is passed through them and comes out as v4 that the harness accepts. Wherever that takes a
change that the harness would not have made by itself, a flaw is noted. A check keeps only the
flaws; a repair keeps the events too.
"""
