"""Figures for people, the same on the command line and over HTTP."""
