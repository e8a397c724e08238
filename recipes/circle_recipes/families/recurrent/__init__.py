"""Recurrent operators. Cases make several calls wherever one would leave the state untested."""
