"""The one form of an exported function that rewrites read and write."""
