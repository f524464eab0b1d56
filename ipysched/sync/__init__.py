"""Channels, locks and the other things that tasklets wait on."""
